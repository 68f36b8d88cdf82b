import { createHash } from 'node:crypto';
import { decode, DroverError, encode, MAX_CHILDREN, messageOf, prepareTask, type AnyTask } from '@drover/core';
import { yieldTurn } from './quietly.js';

/** How many inputs are checked before the event loop gets a turn. */
const CHECKED_IN_A_ROW = 2000;

/** The array of a `flow.fanOut` as it was at the call, since the function may change it afterwards. It is never stored. */
export class FanOutInputs {
  private readonly texts: string[] = [];
  /** Why the input after the last of `texts` cannot be stored. */
  private readonly refusal: { error: unknown } | undefined;

  constructor(
    private readonly task: AnyTask,
    array: readonly unknown[],
    private readonly maxSize: number,
  ) {
    try {
      if (array.length > MAX_CHILDREN) {
        throw new DroverError('TOO_LARGE', `A fan-out has at most ${MAX_CHILDREN} children.`);
      }
      for (const input of array) this.texts.push(this.encode(input));
    } catch (error) {
      this.refusal = { error };
    }
  }

  /** Tells one array from another. One that cannot be stored has none. */
  digest(): string | undefined {
    if (this.refusal) return undefined;
    const hash = createHash('sha256').update(this.task.name);
    for (const text of this.texts) hash.update(`\n${text}`);
    return hash.digest('base64url');
  }

  /** Rejects for the first input that the task's schema or key would refuse, or that cannot be stored. */
  async check(signal: AbortSignal): Promise<void> {
    const { task } = this;
    for (const [index, text] of task.input || task.keyOf ? this.texts.entries() : []) {
      if (index % CHECKED_IN_A_ROW === CHECKED_IN_A_ROW - 1) await yieldTurn();
      signal.throwIfAborted();
      try {
        await prepareTask(task, decode(text), undefined, this.maxSize);
      } catch (error) {
        throw refusedAt(index, error);
      }
    }
    if (this.refusal) throw this.refusal.error;
  }

  *[Symbol.iterator](): Generator {
    for (const text of this.texts) yield decode(text);
  }

  private encode(input: unknown): string {
    try {
      return encode(input, 'input', this.maxSize);
    } catch (error) {
      throw refusedAt(this.texts.length, error);
    }
  }
}

function refusedAt(index: number, cause: unknown): DroverError {
  const message = `The input at index ${index} is refused, so no child was written: ${messageOf(cause)}`;
  if (cause instanceof DroverError) return new DroverError(cause.code, message);
  return new DroverError('INVALID_INPUT', message, { cause });
}
