const LANES = 32;

/**
 * Maps over a worker's queues or shards a few at a time. All at once, their calls would hold up those for tasks, and each
 * would send the whole text of a script that Redis has yet to learn. After a failure it begins no more.
 */
export async function inLanes<Item, Result>(
  items: readonly Item[],
  work: (item: Item, index: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  let next = 0;
  async function lane(): Promise<void> {
    try {
      for (let index = next++; index < items.length; index = next++) {
        results[index] = await work(items[index] as Item, index);
      }
    } finally {
      next = items.length;
    }
  }
  await Promise.all(items.slice(0, LANES).map(lane));
  return results;
}
