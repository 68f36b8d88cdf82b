import { Command } from 'ioredis';

export interface Invocation {
  keys: string[];
  values: [packed: Buffer, ...rest: string[]];
}

/**
 * EVALSHA with one binary argument among text. ioredis would write each argument and each length to the buffer by itself,
 * which takes longer than the rest of a small call.
 */
export class ScriptCommand extends Command {
  private readonly before: string[];
  private readonly packed: Buffer;
  private readonly after: string[];

  constructor(sha: string, keys: Invocation['keys'], values: Invocation['values']) {
    super('evalsha');
    this.before = [sha, String(keys.length), ...keys];
    this.packed = values[0];
    this.after = values.slice(1) as string[];
    this.args = [...this.before, ...values];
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
