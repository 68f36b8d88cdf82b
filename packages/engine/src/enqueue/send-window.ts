const WINDOW_BYTES = 8 * 1024 * 1024;

/** Lets a few megabytes be on their way at once. What is written to a socket is a second copy, and cannot be taken back. */
export class SendWindow {
  private bytes = 0;
  private readonly waiting = new Map<object, { bytes: number; admit: () => void }>();

  /** Returns a promise if `sender` must wait for its turn. Once in, it must `leave`. */
  enter(sender: object, bytes: number): Promise<void> | undefined {
    if (this.bytes >= WINDOW_BYTES) return new Promise((admit) => this.waiting.set(sender, { bytes, admit }));
    this.bytes += bytes;
    return undefined;
  }

  leave(bytes: number): void {
    this.bytes -= bytes;
    for (const [sender, next] of this.waiting) {
      if (this.bytes >= WINDOW_BYTES) return;
      this.waiting.delete(sender);
      this.bytes += next.bytes;
      next.admit();
    }
  }

  /** If `sender` is still waiting, its turn never comes. */
  withdraw(sender: object): void {
    this.waiting.delete(sender);
  }
}
