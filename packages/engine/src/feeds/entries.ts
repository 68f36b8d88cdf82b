import type { Cipher, Emitted, FeedEntry, TruncatedEvent } from '@drover/core';
import type { Claim } from '../claim/claim.js';

// An entry of a task's output is `<mark> <attempt> <path as JSON, if any>\n<value>`, or `<mark> !<reason>` where the
// output was cut. A mark is `<time of the claim>-<count of starts>-<number within the run>`. Marks only rise, and the
// worker makes them, so one names the same value also after a failover that lost the end of the list.

/** Redis's answer: some entries, and how many come before them. */
export interface StoredEntries {
  from: number;
  entries: string[];
}

export function toStoredEntry(cipher: Cipher, { claimedAt, started }: Claim, number: number, item: Emitted): string {
  const mark = `${claimedAt}-${started}-${number}`;
  if ('reason' in item) return `${mark} !${item.reason}`;
  return `${mark} ${item.attempt} ${item.path === undefined ? '' : JSON.stringify(item.path)}\n${cipher.seal(item.value)}`;
}

/** What takes the place of an entry that Redis has refused. */
export function asRefused(entry: string): string {
  return `${entry.slice(0, entry.indexOf(' '))} !refused`;
}

const HEADER = /^(\d+-(\d+)-\d+) (?:!(\w+)|(\d+) ([^\n]*)\n)/;

export function toFeedEntries(cipher: Cipher, { from, entries }: StoredEntries): FeedEntry[] {
  return entries.map((text, index) => {
    const [header = '', mark, run, reason, attempt, path] = HEADER.exec(text) ?? [];
    const cursor = `${from + index + 1}-${mark}`;
    if (reason) return { cursor, type: 'truncated', reason: reason as TruncatedEvent['reason'] };
    const value = cipher.open(text.slice(header.length));
    const entry = { cursor, type: 'output', value, attempt: Number(attempt), run: Number(run) } as const;
    return path ? { ...entry, path: JSON.parse(path) as string } : entry;
  });
}
