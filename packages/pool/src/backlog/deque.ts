interface Link<Item> {
  item: Item;
  ahead?: Link<Item>;
  behind?: Link<Item>;
}

/** A waiting line that can be joined at either end, and left from anywhere, in constant time. */
export class Deque<Item> {
  private readonly links = new Map<Item, Link<Item>>();
  private head: Link<Item> | undefined;
  private tail: Link<Item> | undefined;

  get size(): number {
    return this.links.size;
  }

  get first(): Item | undefined {
    return this.head?.item;
  }

  add(item: Item, place: 'front' | 'back'): void {
    const link: Link<Item> = place === 'front' ? { item, behind: this.head } : { item, ahead: this.tail };
    this.links.set(item, link);
    this.join(link.ahead, link);
    this.join(link, link.behind);
  }

  remove(item: Item): void {
    const link = this.links.get(item);
    if (link) this.join(link.ahead, link.behind);
    this.links.delete(item);
  }

  /** Returns all who were waiting. */
  clear(): Item[] {
    const items = [];
    for (let link = this.head; link; link = link.behind) items.push(link.item);
    this.links.clear();
    this.join(undefined, undefined);
    return items;
  }

  private join(ahead: Link<Item> | undefined, behind: Link<Item> | undefined): void {
    if (ahead) ahead.behind = behind;
    else this.head = behind;
    if (behind) behind.ahead = ahead;
    else this.tail = ahead;
  }
}
