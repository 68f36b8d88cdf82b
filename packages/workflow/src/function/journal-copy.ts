import { randomUUID } from 'node:crypto';
import type { Journal } from '@drover/core';
import { forgetIndex, keep, keptRuns, LAYOUT, readBookmark, type Reader, type Resumption } from '../run/bookmark.js';
import { BOOKMARK } from '../run/keys.js';
import type { Store } from '../run/store.js';

// A function needs all its results at each wake. So a process keeps a copy of the journal, and each turn lists the
// entries that it changed, for the processes whose copies are older.

/** How many turns a copy can be behind, and still be brought up to date. */
const MAX_BEHIND = 32;
/** Past this many, reading the journal whole is about as cheap. */
const MAX_LISTED = 1000;
/** What an entry takes in memory beside its text, in characters. */
const ENTRY_OVERHEAD = 50;
const CHANGED_PREFIX = '#changed:';

/** Names the journal as one turn left it. After a failover two turns can have one number, but never one token. */
interface Stamp {
  number: number;
  token: string;
}

interface Mark extends Stamp {
  layout: number;
  fingerprint: string;
  turn: number;
  /** The same in each bookmark of an unbroken series. */
  id: string;
}

interface Changed {
  /** The token of the journal that the turn started from. */
  after?: string;
  keys?: string[];
}

type JournalCopy = Stamp & { entries: Map<string, string> };

const changedKey = (number: number) => CHANGED_PREFIX + (number % MAX_BEHIND);

export async function resumeFromCopy(reader: Reader, journal: Journal, store: Store): Promise<Resumption> {
  const mark = await readBookmark<Mark>(reader, journal, store);
  const kept = mark && keptRuns.take(reader.instance + mark.id);
  const copied = mark && kept?.copy && (await bringUpToDate(kept.copy, mark, journal));
  if (copied) store.entries.holdAll(copied);
  const before = copied ?? (await store.entries.loadAll());
  if (mark) store.removeInPassing(BOOKMARK);
  else forgetIndex(store);

  let next: Mark | undefined;
  return {
    input: kept?.input,
    leaveIndex() {
      const [token, number] = [randomUUID(), (mark?.number ?? 0) + 1];
      const { fingerprint } = reader;
      next = { layout: LAYOUT, fingerprint, turn: journal.turn, id: mark?.id ?? token, number, token };
      const keys = findChanged(before, contentOf(store));
      const changed: Changed = { after: mark?.token, keys: keys.length <= MAX_LISTED ? keys : undefined };
      if (mark) store.write(changedKey(number), changed);
      store.write(BOOKMARK, next);
    },
    keepForNextTurn(run) {
      const [{ id, number, token }, entries] = [next as Mark, contentOf(store)];
      let size = 0;
      for (const [key, text] of entries) size += key.length + text.length + ENTRY_OVERHEAD;
      keep(reader.instance + id, run, { copy: { number, token, entries } }, size);
    },
  };
}

async function bringUpToDate({ number, token, entries }: JournalCopy, mark: Mark, journal: Journal) {
  if (token === mark.token) return entries;
  const behind = mark.number - number;
  if (behind < 1 || behind > MAX_BEHIND) return undefined;
  const listKeys = Array.from({ length: behind }, (_, index) => changedKey(number + 1 + index));
  const stored = await journal.read(listKeys);
  const lists = listKeys.map((key) => JSON.parse(stored.get(key) ?? '{}') as Changed);
  if (lists[0]?.after !== token || lists.some(({ keys }) => !keys)) return undefined;
  const keys = [...new Set(lists.flatMap((list) => list.keys ?? []))];
  const found = await journal.read(keys);
  for (const key of keys) {
    const text = found.get(key);
    if (text === undefined) entries.delete(key);
    else entries.set(key, text);
  }
  return entries;
}

const isContent = (key: string) => key !== BOOKMARK && !key.startsWith(CHANGED_PREFIX);

function contentOf(store: Store): Map<string, string> {
  const content = new Map<string, string>();
  for (const key of store.entries.keys()) if (isContent(key)) content.set(key, store.get(key) as string);
  return content;
}

function findChanged(before: Map<string, string>, after: Map<string, string>): string[] {
  const keys: string[] = [];
  for (const [key, text] of after) if (before.get(key) !== text) keys.push(key);
  for (const key of before.keys()) if (!after.has(key) && isContent(key)) keys.push(key);
  return keys;
}
