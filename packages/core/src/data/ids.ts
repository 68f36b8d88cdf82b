import { createHash, randomFillSync } from 'node:crypto';

/**
 * Ids are version 8 UUIDs that say where their task lives, so that no index is needed to find it:
 *
 *     rrrrrrrr-bbbb-8rrr-rrrr-rKSSQQQQQQQQ
 *
 * `r` is random, `b` is random but shared by the tasks of one batch (it names the batch's receipt),
 * `K` is 0 for a task and 1 for a series, `SS` the shard, and `Q…` a tag of the queue's name.
 */
export type IdKind = 'task' | 'series';

export interface IdParts {
  kind: IdKind;
  shard: number;
  queueTag: string;
}

declare const resultType: unique symbol;

/** A UUID that remembers the type of its task's result. Any string converts to it. */
export type TaskId<Result = unknown> = string & { readonly [resultType]?: Result };

const ID = /^[\da-f]{8}-[\da-f]{4}-8[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]([01])([\da-f]{2})([\da-f]{8})$/;

const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');

export function queueTag(queue: string): string {
  return sha256(queue).slice(0, 8);
}

/** The end that all ids of one kind in one shard share. */
export function idSuffix(queue: string, shard: number, kind: IdKind = 'task'): string {
  return `${kind === 'task' ? 0 : 1}${shard.toString(16).padStart(2, '0')}${queueTag(queue)}`;
}

// An id is made from the codes of its characters. Cutting and joining texts would take several times as long.
const DIGITS = Buffer.from('0123456789abcdef');
const TEMPLATE = 'rrrrrrrr-bbbb-8rrr-vrrr-rKSSQQQQQQQQ';
const [TAG_AT, VARIANT_AT, SUFFIX_AT] = [TEMPLATE.indexOf('b'), TEMPLATE.indexOf('v'), TEMPLATE.indexOf('K')];
const RANDOM_PLACES = [...TEMPLATE.matchAll(/r/g)].map(({ index }) => index);
/** In the place of `v`, only a prepared id has this digit: see prepared/ids.ts. */
export const PREPARED_VARIANT = '9';
const PREPARED_VARIANT_CODE = PREPARED_VARIANT.charCodeAt(0);
const draft = [...Buffer.from(TEMPLATE)];
const entropy = new Uint8Array(8192);
let usedDigits = entropy.length * 2;

/** The code of a random hexadecimal digit. `mask` and `fixed` narrow its bits. */
function randomDigit(mask = 15, fixed = 0): number {
  if (usedDigits === entropy.length * 2) {
    randomFillSync(entropy);
    usedDigits = 0;
  }
  const at = usedDigits++;
  return DIGITS[(((entropy[at >> 1] as number) >> ((at & 1) * 4)) & mask) | fixed] as number;
}

export function newBatchTag(): string {
  return String.fromCharCode(randomDigit(), randomDigit(), randomDigit(), randomDigit());
}

export function randomId(suffix: string, batchTag = newBatchTag()): string {
  for (const place of RANDOM_PLACES) draft[place] = randomDigit();
  do draft[VARIANT_AT] = randomDigit(3, 8);
  while (draft[VARIANT_AT] === PREPARED_VARIANT_CODE);
  for (let index = 0; index < batchTag.length; index++) draft[TAG_AT + index] = batchTag.charCodeAt(index);
  for (let index = 0; index < suffix.length; index++) draft[SUFFIX_AT + index] = suffix.charCodeAt(index);
  return String.fromCharCode(...draft);
}

/** The same `seed` always gives the same id, which makes a repeated send harmless. */
export function derivedId(suffix: string, seed: string): string {
  const hex = sha256(seed);
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(12, 15)}-a${hex.slice(15, 18)}-${hex[18]}${suffix}`;
}

export function parseId(id: string): IdParts | undefined {
  const [, kind, shard, tag] = ID.exec(id) ?? [];
  if (!shard || !tag) return undefined;
  return { kind: kind === '0' ? 'task' : 'series', shard: Number.parseInt(shard, 16), queueTag: tag };
}

/** The shard that a key, a unique key or a schedule's identity always maps to. */
export function shardOf(key: string, shards: number): number {
  return shards === 1 ? 0 : Number.parseInt(sha256(key).slice(0, 8), 16) % shards;
}
