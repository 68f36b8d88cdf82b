interface Booking<Item> {
  item: Item;
  dueAt: number;
  /** Of items due at one moment, the lowest priority comes first, and then the first to be added. */
  priority: number;
  rank: number;
}

/** Items in the order in which they are due. One that is due at `Infinity` never comes up. */
export class Agenda<Item extends { dueAt: number; priority?: number }> {
  private readonly current = new Map<Item, Booking<Item>>();
  /** The next is last. A booking that is no longer current stays until it comes up. */
  private readonly bookings: Booking<Item>[] = [];
  private added = 0;

  add(item: Item): void {
    this.book({ item, dueAt: item.dueAt, priority: item.priority ?? 0, rank: this.added++ });
  }

  /** Call it when an item's `dueAt` has changed, and after it was taken. */
  update(item: Item): void {
    const booking = this.current.get(item);
    if (booking) this.book({ ...booking, dueAt: item.dueAt });
  }

  delete(item: Item): void {
    this.current.delete(item);
  }

  takeNext(): Item | undefined {
    for (let booking; (booking = this.bookings.pop());) {
      if (this.current.get(booking.item) === booking) return booking.item;
    }
    return undefined;
  }

  private book(booking: Booking<Item>): void {
    this.current.set(booking.item, booking);
    if (booking.dueAt === Infinity) return;
    let [low, high] = [0, this.bookings.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      const { dueAt, priority, rank } = this.bookings[middle] as Booking<Item>;
      if ((dueAt - booking.dueAt || priority - booking.priority || rank - booking.rank) > 0) low = middle + 1;
      else high = middle;
    }
    this.bookings.splice(low, 0, booking);
  }
}
