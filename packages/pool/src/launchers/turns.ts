/** Lets a few at a time do something, in the order in which they asked. */
export class Turns {
  private readonly waiting = new Set<() => void>();
  private readonly going = new Set<() => void>();

  constructor(private readonly atOnce: number) {}

  /** Calls `go` when its turn comes, which may be at once. Returns the function that ends the turn, or the wait. */
  take(go: () => void): () => void {
    this.waiting.add(go);
    this.advance();
    return () => {
      this.waiting.delete(go);
      this.going.delete(go);
      this.advance();
    };
  }

  private advance(): void {
    const [go] = this.waiting;
    if (!go || this.going.size >= this.atOnce) return;
    this.waiting.delete(go);
    this.going.add(go);
    go();
  }
}
