import { applySchema, asPermanent, decode, encode, isPlainObject } from '@drover/core';
import { membersOf, Original } from '../data/original.js';
import type { Plan } from '../plan.js';
import type { Store } from './store.js';

export const INPUT = 'input';
/** For a schema's output that has parts which cannot be stored. */
const PARTIAL_INPUT = 'input:partial';

/**
 * The one input of a run. The schema sees it once, and the journal keeps its output, or `null` if it changed nothing.
 * An instance of a class cannot be kept, so the schema makes those again at each wake.
 */
export async function openInput(plan: Plan, enqueued: unknown, store: Store): Promise<Original> {
  const original = new Original(enqueued);
  if (!plan.input) return original;
  const [whole, partial] = [store.get(INPUT), store.get(PARTIAL_INPUT)];
  if (whole !== undefined) return whole === 'null' ? original : new Original(unwrap(whole));

  let parsed;
  try {
    parsed = await applySchema(plan.input, original.copy(), `input of task "${plan.name}"`);
  } catch (error) {
    throw asPermanent(error);
  }
  if (partial !== undefined) return new Original(graft(unwrap(partial), parsed));
  if (!isData(parsed)) {
    store.set(PARTIAL_INPUT, wrap(dataIn(parsed)));
    return new Original(parsed);
  }
  const text = wrap(parsed);
  store.set(INPUT, isData(enqueued) && text === wrap(enqueued) ? 'null' : text);
  return new Original(unwrap(text));
}

// `undefined` and `null` are inputs too, and the prefix tells them from the mark of an unchanged one.
const wrap = (value: unknown) => `=${encode(value, 'The input', Infinity)}`;
const unwrap = (text: string) => decode(text.slice(1));
const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;
const isBranch = (value: unknown) => Array.isArray(value) || isPlainObject(value);

/** Whether it would come back from the journal as it is. */
function isData(value: unknown, parents: unknown[] = []): boolean {
  if (!isObject(value)) return typeof value !== 'function' && typeof value !== 'symbol';
  const members = parents.includes(value) ? undefined : membersOf(value);
  const within = [...parents, value];
  return members !== undefined && Array.from(members).every((member) => isData(member, within));
}

/** What can be stored of a value. Of an instance, that is its own properties that are plain data. */
function dataIn(value: unknown, parents: unknown[] = []): unknown {
  if (isData(value)) return value;
  if (!isObject(value) || parents.includes(value)) return undefined;
  const within = [...parents, value];
  if (Array.isArray(value)) return value.map((item) => dataIn(item, within));
  const entries = Object.entries(value);
  if (!isPlainObject(value)) return Object.fromEntries(entries.filter(([, member]) => isData(member)));
  return Object.fromEntries(entries.map(([key, member]) => [key, dataIn(member, within)]));
}

/** Puts what `dataIn` kept of the first output of a schema into a later one. */
function graft(kept: unknown, fresh: unknown): unknown {
  if (isData(fresh)) return kept;
  if (!isObject(fresh) || !isObject(kept)) return fresh;
  const target = Array.isArray(fresh) ? [...fresh] : isBranch(fresh) ? { ...fresh } : fresh;
  for (const key of Object.keys(kept)) Reflect.set(target, key, graft(kept[key], fresh[key]));
  return target;
}
