export interface HeapItem {
  /** The heap's own note of where it holds the item. */
  heapIndex: number;
}

/** A binary heap in which any item can be moved or removed in logarithmic time. */
export class Heap<Item extends HeapItem> {
  private readonly items: Item[] = [];

  constructor(private readonly precedes: (a: Item, b: Item) => boolean) {}

  get size(): number {
    return this.items.length;
  }

  get first(): Item | undefined {
    return this.items[0];
  }

  add(item: Item): void {
    this.put(item, this.items.length);
    this.reorder(item);
  }

  remove(item: Item): void {
    const last = this.items.pop() as Item;
    if (last === item) return;
    this.put(last, item.heapIndex);
    this.reorder(last);
  }

  /** Call it whenever an item's rank has changed. */
  reorder(item: Item): void {
    const { items, precedes } = this;
    let at = item.heapIndex;
    while (at > 0) {
      const above = (at - 1) >> 1;
      if (!precedes(item, items[above] as Item)) break;
      this.put(items[above] as Item, at);
      at = above;
    }
    for (let below = 2 * at + 1; below < items.length; below = 2 * at + 1) {
      if (below + 1 < items.length && precedes(items[below + 1] as Item, items[below] as Item)) below++;
      if (!precedes(items[below] as Item, item)) break;
      this.put(items[below] as Item, at);
      at = below;
    }
    this.put(item, at);
  }

  private put(item: Item, at: number): void {
    this.items[at] = item;
    item.heapIndex = at;
  }
}
