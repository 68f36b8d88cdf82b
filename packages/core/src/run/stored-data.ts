import { decode } from '../data/codec.js';
import { applyPatch, type Patch } from '../data/patch.js';
import { FUNCTION_FINGERPRINT, parseRecord, RECORD_PREFIX, type StepRecord } from './step-record.js';

/** The journal of a workflow of nodes has `ctx.data` as a snapshot, `{ data }`, and the changes since, numbered from 0. */
export const SNAPSHOT = 'data';
export const CHANGE_PREFIX = 'change:';

/** What `producer.data` is made of. */
export interface StoredData {
  /** The snapshot and then its changes, or a function's results in the order in which they settled. */
  texts: string[];
  /** Of those results. */
  names?: string[];
}

/** A change is the lane of the branch that made it, and then its patches. */
export function decodeChange<Lane>(text: string): [Lane, ...Patch[]] {
  return decode(text) as [Lane, ...Patch[]];
}

export function resultsOf(records: [name: string, StepRecord][]): StoredData {
  const finished = records.filter(([, { type, error }]) => type !== 'sleep' && !error);
  finished.sort(([, one], [, other]) => one.order - other.order);
  return { names: finished.map(([name]) => name), texts: finished.map(([, { result }]) => result) };
}

/** Of a journal in memory. For one in Redis, the engine's read-data.lua does the same. */
export function dataInJournal(entries: ReadonlyMap<string, string>): StoredData | undefined {
  const header = entries.get('run');
  if (header === undefined) return undefined;
  if (JSON.parse(header).fingerprint === FUNCTION_FINGERPRINT) {
    const records = [...entries].filter(([key]) => key.startsWith(RECORD_PREFIX));
    return resultsOf(records.map(([key, text]) => [key.slice(RECORD_PREFIX.length), parseRecord(text)]));
  }
  const texts = [entries.get(SNAPSHOT) ?? ''];
  for (let change; (change = entries.get(CHANGE_PREFIX + (texts.length - 1)));) texts.push(change);
  return { texts };
}

export function decodeData({ texts, names }: StoredData): unknown {
  if (names) return Object.fromEntries(texts.map((result, index) => [names[index], decode(result)]));
  const [snapshot = '', ...changes] = texts;
  const holder = decode(snapshot) as { data?: unknown };
  for (const change of changes) {
    const [, ...patches] = decodeChange(change);
    for (const patch of patches) applyPatch(holder, patch);
  }
  return holder.data;
}
