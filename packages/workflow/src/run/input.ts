import { randomUUID } from 'node:crypto';
import { applySchema, asPermanent, decode, encode, isObject, isPlainObject, type RunContext } from '@drover/core';
import { membersOf, Original } from '../data/original.js';
import type { Plan } from '../plan.js';
import type { Store } from './store.js';

export const INPUT = 'input';
/** For a schema's output that has parts which cannot be stored. */
const PARTIAL_INPUT = 'input:partial';
export const INPUT_KEYS = [INPUT, PARTIAL_INPUT];

export interface RunInput {
  original: Original;
  /** Of its stored text, if it is what any later turn would make of that. */
  size?: number;
  /** It owes nothing to this turn's `ctx.input`, which middleware may have changed. */
  isFromJournal?: true;
}

/**
 * The one input of a run. The schema sees it once, and the journal keeps its output, or `null` if it changed nothing.
 * An instance of a class cannot be kept, so the schema makes those again at each wake.
 */
export async function openInput(plan: Plan, ctx: RunContext, store: Store, kept?: RunInput): Promise<RunInput> {
  if (kept && (kept.isFromJournal || ctx.isInputDeferred)) return kept;
  if (plan.input) await store.entries.fetch(INPUT_KEYS);
  const whole = plan.input ? store.get(INPUT) : 'null';
  if (whole !== undefined && whole !== 'null') {
    return { original: new Original(unwrap(whole)), size: whole.length, isFromJournal: true };
  }
  const text = ctx.isInputDeferred ? await ctx.port.storage.readInput() : undefined;
  const enqueued = text === undefined ? ctx.input : decode(text);
  if (whole === 'null') return { original: new Original(enqueued), size: text?.length };
  return { original: await parseInput(plan, enqueued, store) };
}

async function parseInput(plan: Plan, enqueued: unknown, store: Store): Promise<Original> {
  const [original, partial] = [new Original(enqueued), store.get(PARTIAL_INPUT)];
  const parse = async () => applySchema(plan.input, original.copy(), `input of task "${plan.name}"`);
  const parsed = await parse().catch((error: unknown) => Promise.reject(asPermanent(error)));
  if (partial !== undefined) return new Original(graft(unwrap(partial), parsed));
  if (!isData(parsed)) {
    store.set(PARTIAL_INPUT, wrap(dataIn(parsed, await parse().catch(() => undefined))));
    return new Original(parsed);
  }
  const text = wrap(parsed);
  store.set(INPUT, isData(enqueued) && text === wrap(enqueued) ? 'null' : text);
  return new Original(unwrap(text));
}

/**
 * The text is `=` and the encoded value, so that a null differs from the entry `null` of an unchanged input. The codec
 * cannot store a URL, so each becomes a string that begins with a random mark, and the mark stands before the `=`.
 */
function wrap(value: unknown): string {
  let mark = '';
  const marked = mapLeaves(value, (leaf) => (leaf instanceof URL ? (mark ||= randomUUID()) + leaf.href : leaf));
  return `${mark}=${encode(marked, 'The input', Infinity)}`;
}

function unwrap(text: string): unknown {
  const mark = text.slice(0, text.indexOf('='));
  const value = decode(text.slice(mark.length + 1));
  const isMarked = (leaf: unknown): leaf is string => typeof leaf === 'string' && leaf.startsWith(mark);
  return mark ? mapLeaves(value, (leaf) => (isMarked(leaf) ? new URL(leaf.slice(mark.length)) : leaf)) : value;
}

function mapLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  const map = (member: unknown) => mapLeaves(member, change);
  if (Array.isArray(value)) return value.map(map);
  if (value instanceof Set) return new Set(Array.from(value, map));
  if (value instanceof Map) return new Map(Array.from(value, ([key, item]) => [map(key), map(item)]));
  if (!isPlainObject(value)) return change(value);
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, map(member)]));
}

/** Whether it would come back from the journal as it is. */
function isData(value: unknown, parents: unknown[] = []): boolean {
  if (!isObject(value)) return typeof value !== 'function' && typeof value !== 'symbol';
  const members = parents.includes(value) ? undefined : membersOf(value);
  const within = [...parents, value];
  return members !== undefined && Array.from(members).every((member) => isData(member, within));
}

/**
 * What can be stored of a schema's output. Of an instance, that is its own properties that are plain data. One that is
 * also in `again`, a second output, was looked up and not made, as a shared client is. Its state is not the run's.
 */
function dataIn(value: unknown, again: unknown, parents: unknown[] = []): unknown {
  if (isData(value)) return value;
  if (!isObject(value) || value === again || parents.includes(value)) return undefined;
  const within = [...parents, value];
  const inMember = (member: unknown, key: string | number) =>
    dataIn(member, isObject(again) ? again[key] : undefined, within);
  if (Array.isArray(value)) return value.map(inMember);
  const entries = Object.entries(value);
  if (!isPlainObject(value)) return Object.fromEntries(entries.filter(([, member]) => isData(member)));
  return Object.fromEntries(entries.map(([key, member]) => [key, inMember(member, key)]));
}

/** Puts what `dataIn` kept of the first output of a schema into a later one. */
function graft(kept: unknown, fresh: unknown): unknown {
  if (isData(fresh)) return kept;
  if (!isObject(fresh) || !isObject(kept)) return fresh;
  const target = Array.isArray(fresh) ? [...fresh] : isPlainObject(fresh) ? { ...fresh } : fresh;
  for (const key of Object.keys(kept)) Reflect.set(target, key, graft(kept[key], fresh[key]));
  return target;
}
