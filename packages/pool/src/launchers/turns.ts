import { Deque } from '../backlog/deque.js';

/** Lets a few at a time do something, in the order in which they asked. */
export class Turns {
  private readonly waiting = new Deque<() => void>();
  private readonly going = new Set<() => void>();

  constructor(private readonly atOnce: number) {}

  /** Calls `go` when its turn comes, which may be at once. Returns the function that ends the turn, or the wait. */
  take(go: () => void): () => void {
    this.waiting.add(go, 'back');
    this.advance();
    return () => {
      this.waiting.remove(go);
      this.going.delete(go);
      this.advance();
    };
  }

  private advance(): void {
    const go = this.waiting.first;
    if (!go || this.going.size >= this.atOnce) return;
    this.waiting.remove(go);
    this.going.add(go);
    go();
  }
}
