const MAX_OUTPUT = 16 * 1024;

/** The end of a text that keeps growing. */
export class Tail {
  private text = '';

  constructor(private readonly max = MAX_OUTPUT) {}

  add(more: string): void {
    this.text += more;
    if (this.text.length > 2 * this.max) this.text = this.toString();
  }

  toString(): string {
    // Through a Buffer, so that a split surrogate pair is mended and the long original can be collected.
    return this.text.length > this.max ? Buffer.from(this.text.slice(-this.max)).toString() : this.text;
  }
}
