export interface BatchLimits {
  rows: number;
  bytes: number;
}

/** Splits `items` in order. One that is larger than `limits.bytes` gets a batch of its own. */
export function inBatches<Item>(items: Item[], limits: BatchLimits, sizeOf: (item: Item) => number): Item[][] {
  const batches: Item[][] = [];
  let batch: Item[] | undefined;
  let bytes = 0;
  for (const item of items) {
    const size = sizeOf(item);
    if (!batch || batch.length === limits.rows || bytes + size > limits.bytes) {
      batches.push((batch = []));
      bytes = 0;
    }
    batch.push(item);
    bytes += size;
  }
  return batches;
}
