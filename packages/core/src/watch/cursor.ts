import { createHash } from 'node:crypto';
import { invalid } from '../errors/validate.js';

// A place in a task's output is `0` before the first entry, and otherwise the last entry's number and its mark. A cursor is
// a digest of the task's id and a place, as in `9f2c01ab-12-1798751701000-1-12`. That of the last event adds when the task
// ended: `9f2c01ab-0-end1798751702000`.

const CURSOR = /^([\da-f]{8})-(0|[1-9]\d{0,8}(?:-\d{1,15}){3})(?:-end(\d{1,15}))?$/;

export interface Cursor {
  place: string;
  endedAt?: number;
}

/** Writes and reads the cursors of one task. Another task's would skip values without a word. */
export class Cursors {
  private readonly digest: string;

  constructor(id: string) {
    this.digest = createHash('sha256').update(id).digest('hex').slice(0, 8);
  }

  at(place: string, endedAt?: number): string {
    return `${this.digest}-${place}${endedAt === undefined ? '' : `-end${endedAt}`}`;
  }

  parse(text: unknown): Cursor {
    if (text === undefined || text === null || text === '') return { place: '0' };
    const cursor = this.match(text);
    if (!cursor) throw invalid('after', 'the cursor of an event that watch gave for this task', text);
    return cursor;
  }

  isEnd(text: unknown): boolean {
    return this.match(text)?.endedAt !== undefined;
  }

  private match(text: unknown): Cursor | undefined {
    const [, digest, place, endedAt] = (typeof text === 'string' && CURSOR.exec(text)) || [];
    if (!place || digest !== this.digest) return undefined;
    return { place, endedAt: endedAt === undefined ? undefined : Number(endedAt) };
  }
}
