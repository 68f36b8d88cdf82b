import type { Cipher, ChildOutcome, ChildPage, ChildQuery, ErrorRecord, FanOutCounts, FinalState } from '@drover/core';
import { openEnd } from '../encryption/tasks.js';
import { Viewer } from '../encryption/viewer.js';
import type { Engine } from '../engine.js';
import { SHARED } from '../layout/constants.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { childId } from './child-ids.js';
import type { FanOutPlace } from './place.js';

const count = script<{ counts: FanOutCounts; isClosed?: boolean; isNeglected: boolean } | false>('fan-out/count');
const read = script<{ children: (number | string | false)[]; next?: number } | false>('fan-out/read');

/** As in lua/book.lua. */
const LETTERS = { completed: 'c', failed: 'f', cancelled: 'x', expired: 'e' } as const;
const STATES = Object.keys(LETTERS) as FinalState[];
/** A book does not keep these, which a million children may share. */
const USUAL_ERRORS: Partial<Record<FinalState, ErrorRecord>> = {
  cancelled: { name: 'DroverError', code: 'TASK_CANCELLED', message: SHARED.CANCELLED_MESSAGE },
  expired: { name: 'DroverError', code: 'TASK_EXPIRED', message: SHARED.EXPIRED_MESSAGE },
};

/** The counts as the books have them now, and the shards whose books no worker tends. Undefined if a book is missing. */
export async function readBooks(engine: Engine, { id, queue, family }: FanOutPlace) {
  const books = await Promise.all(queue.shards.map((shard) => engine.run(count, shard, { id, family })));
  const counts: FanOutCounts = { total: 0, completed: 0, failed: 0, cancelled: 0, expired: 0 };
  const neglected: Shard[] = [];
  let isWriting = false;
  for (const [index, book] of books.entries()) {
    if (!book) return undefined;
    for (const name of ['total', ...STATES] as const) counts[name] += book.counts[name];
    if (book.isNeglected) neglected.push(queue.shards[index] as Shard);
    isWriting ||= !book.isClosed;
  }
  return { counts, isWriting, neglected };
}

/** Merges the shards' books, as far as all of them have been read. Undefined if the books are being removed. */
export async function readChildren(
  engine: Engine,
  { queue: { shards }, family }: FanOutPlace,
  { from, limit, states = STATES, toShow }: ChildQuery,
): Promise<ChildPage | undefined> {
  const letters = states.map((state) => LETTERS[state]).join('');
  const request = {
    family,
    from,
    pattern: `[${letters}${letters.toUpperCase()}]`,
    limit: Math.min(limit, Math.ceil(limit / shards.length) + SHARED.CHILDREN_PER_PAGE),
    bytes: SHARED.MAX_CALL_BYTES / shards.length,
  };
  const parts = await Promise.all(shards.map((shard) => engine.run(read, shard, request)));
  if (parts.every((part) => !part)) return undefined;
  const readUpTo = Math.min(...parts.map((part) => (part ? part.next : undefined) ?? Infinity));
  const children = parts
    .flatMap((part, index) => (part ? toChildren(part.children, family, shards[index] as Shard) : []))
    .filter(({ index }) => index < readUpTo)
    .sort((a, b) => a.index - b.index);
  const next = children[limit]?.index ?? readUpTo;
  const opened = children.slice(0, limit).map((child) => (toShow ? shownChild : openEnd)(engine.cipher, child));
  return { children: opened, next: next === Infinity ? undefined : next };
}

function shownChild(cipher: Cipher, child: ChildOutcome<string>): ChildOutcome<string> {
  const viewer = new Viewer(cipher);
  return { ...viewer.errorIn(child), result: viewer.encoded('result', child.result), ...viewer.marks };
}

function toChildren(flat: unknown[], family: string, shard: Shard): ChildOutcome<string>[] {
  return Array.from({ length: flat.length / 3 }, (_, position) => {
    const [index, letter, text] = flat.slice(position * 3, position * 3 + 3) as [number, string, string | false];
    const state = STATES.find((each) => LETTERS[each] === letter.toLowerCase()) as FinalState;
    const child = { index, id: childId(family, index, shard), state };
    if (letter !== LETTERS[state]) return { ...child, omitted: true };
    if (state === 'completed') return text ? { ...child, result: text } : child;
    return { ...child, error: text ? (JSON.parse(text) as ErrorRecord) : { ...(USUAL_ERRORS[state] as ErrorRecord) } };
  });
}
