import { decode, definedIn, fingerprintOf, isSealed } from '@drover/core';
import type { Cipher, ErrorRecord, Unopened, UnopenedMarks } from '@drover/core';
import type { Engine } from '../engine.js';
import { openError } from './errors.js';
import { openPrinted } from './printed.js';
import { openPieces, type Opener } from './text.js';

/** Whether what this client reads may be sealed. A namespace that has never been encrypted pays nothing for it. */
export function maySeeSealed({ cipher, record }: Engine): boolean {
  return cipher.fingerprints.length > 0 || record.encryption !== undefined;
}

/** Opens the texts of one item in order to show it. It never throws: a word stands for what it cannot open. */
export class Viewer implements Opener {
  /** To spread into the item, once all its texts have been opened. */
  readonly marks: UnopenedMarks = {};
  /** The fingerprint in the first sealed text that it was given. */
  sealedWith: string | undefined;

  constructor(private readonly cipher: Cipher) {}

  get unopened(): Unopened | undefined {
    return this.marks.encrypted ? 'encrypted' : this.marks.damaged && 'damaged';
  }

  /** For a part of the item that has marks of its own. */
  forPart(): Viewer {
    return new Viewer(this.cipher);
  }

  open(text: string): string {
    const { plain, why } = this.tryToOpen(text);
    return plain ?? why;
  }

  /** For text from `encode`, in which no word can stand: the value is left out, and `field` is noted. */
  encoded(field: keyof NonNullable<UnopenedMarks['unopened']>, text = ''): string | undefined {
    const { plain, why } = this.tryToOpen(text);
    if (why) this.marks.unopened = { ...this.marks.unopened, [field]: why };
    return plain;
  }

  /** It throws only as `decode` does. */
  value(...args: Parameters<Viewer['encoded']>): unknown {
    return decode(this.encoded(...args) ?? '');
  }

  text(text: string): string {
    return openPieces(this, text);
  }

  /** One word for a row of pieces that cannot be opened. */
  printed(stored: string): string {
    let previous: Unopened | undefined;
    const open = (piece: string) => {
      const { plain, why } = this.tryToOpen(piece);
      const isRepeat = why === previous;
      previous = why;
      return plain ?? (isRepeat ? '' : `${why}\n`);
    };
    return openPrinted({ open }, stored);
  }

  error<Record extends ErrorRecord | undefined>(error: Record): Record {
    if (!error) return error;
    const opened = openError(this, error);
    return (this.unopened ? withoutStacks(opened, (stack) => stack === 'encrypted') : opened) as Record;
  }

  errorIn<Entry extends { error?: ErrorRecord }>(entry: Entry): Entry {
    return entry.error ? { ...entry, error: this.error(entry.error) } : entry;
  }

  private tryToOpen(text: string): { plain: string; why?: undefined } | { plain?: undefined; why: Unopened } {
    if (!isSealed(text)) return { plain: text };
    this.sealedWith ??= fingerprintOf(text);
    // Asked first, since a search would otherwise make an error for every task.
    const why = this.cipher.lacksSecretFor(text) ? 'encrypted' : 'damaged';
    try {
      if (why === 'damaged') return { plain: this.cipher.open(text) };
    } catch {
      // It is as `why` says.
    }
    this.marks[why] = true;
    return { why };
  }
}

export function withoutStacks(error: ErrorRecord, isMeant = (_stack: string) => true): ErrorRecord {
  const { stack, cause, errors } = error;
  return definedIn({
    ...error,
    stack: stack === undefined || isMeant(stack) ? undefined : stack,
    cause: cause && withoutStacks(cause, isMeant),
    errors: errors?.map((inner) => withoutStacks(inner, isMeant)),
  }) as ErrorRecord;
}
