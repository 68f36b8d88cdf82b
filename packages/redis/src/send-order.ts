/**
 * Keeps a line of sends in order through failures. While all goes well they overlap. After a failure only the oldest
 * is tried, and the others follow once it has got through.
 */
export class SendOrder {
  /** Oldest first, each as the function that tries it unless it is in flight. */
  private readonly sends = new Set<() => void>();
  private isHeldUp = false;

  join(attempt: () => void): void {
    this.sends.add(attempt);
  }

  admits(attempt: () => void): boolean {
    return !this.isHeldUp || this.oldest() === attempt;
  }

  holdUp(): void {
    this.isHeldUp = true;
  }

  leave(attempt: () => void, gotThrough: boolean): void {
    const wasOldest = this.oldest() === attempt;
    this.sends.delete(attempt);
    if (!this.isHeldUp || !wasOldest) return;
    this.isHeldUp = !gotThrough && this.sends.size > 0;
    if (this.isHeldUp) return this.oldest()?.();
    for (const next of Array.from(this.sends)) next();
  }

  private oldest(): (() => void) | undefined {
    return this.sends.values().next().value;
  }
}
