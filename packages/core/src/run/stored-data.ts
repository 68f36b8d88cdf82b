import { decode } from '../data/codec.js';
import { applyPatch, type Patch } from '../data/patch.js';
import type { StepRecord } from './step-record.js';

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
