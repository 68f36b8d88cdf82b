import { invalid } from '../errors/validate.js';

// A cursor is a place in a task's output: `0` before the first entry, and otherwise the last entry's number and its
// mark, as in `12-1798751701000-1-12`. That of the last event adds when the task ended: `0-end1798751702000`.

export const START = '0';

const CURSOR = /^(0|[1-9]\d{0,8}(?:-\d{1,15}){3})(?:-end(\d{1,15}))?$/;

export interface Cursor {
  place: string;
  endedAt?: number;
}

export function parseCursor(text: unknown): Cursor {
  if (text === undefined || text === null || text === '') return { place: START };
  const [, place, endedAt] = (typeof text === 'string' && CURSOR.exec(text)) || [];
  if (!place) throw invalid('after', 'the cursor of an event that watch gave', text);
  return { place, endedAt: endedAt === undefined ? undefined : Number(endedAt) };
}

export function endCursor(place: string, endedAt: number): string {
  return `${place}-end${endedAt}`;
}

export function isEndCursor(text: unknown): boolean {
  return typeof text === 'string' && CURSOR.exec(text)?.[2] !== undefined;
}
