import { Command } from 'ioredis';

/**
 * EVALSHA with one binary argument among text. ioredis would write each argument and each length to the buffer by itself,
 * which takes longer than the rest of a small call.
 */
export class ScriptCommand extends Command {
  constructor(
    private readonly before: string[],
    private readonly packed: Buffer,
    private readonly after: string[],
  ) {
    super('evalsha');
    this.args = [...before, packed, ...after];
  }

  override toWritable(): Buffer {
    const { packed } = this;
    const head = `*${this.args.length + 1}\r\n$7\r\nevalsha\r\n${asBulk(this.before)}$${packed.length}\r\n`;
    const tail = `\r\n${asBulk(this.after)}`;
    const start = Buffer.byteLength(head);
    const bytes = Buffer.allocUnsafe(start + packed.length + Buffer.byteLength(tail));
    bytes.write(head);
    bytes.set(packed, start);
    bytes.write(tail, start + packed.length);
    return bytes;
  }
}

function asBulk(texts: string[]): string {
  let bulk = '';
  for (const text of texts) bulk += `$${Buffer.byteLength(text)}\r\n${text}\r\n`;
  return bulk;
}
