import { clip, decode, DroverError, encode, isPlainObject, ownProperty, toEpochMillis, toJson } from '@drover/core';
import { isExact } from './exact.js';
import { Numeral, readNumeral } from './numerals.js';

// JSON that a person can edit, and that loses nothing. What JSON cannot hold is an object with one tag: {"$date": "…"}.

type Revive = (json: unknown, old: unknown, step: string | number) => unknown;

interface Tag {
  /** What its content must be, for an error. */
  takes: string;
  /** Throws, or returns `UNFIT`, for any other content. `old` is the value that stood in this place. */
  read(content: unknown, revive: Revive, old: unknown): unknown;
}

const UNFIT = Symbol('unfit');
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;
const NUMERAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?$/i;

const fromText = (takes: string, form: RegExp, read: (text: string) => unknown): Tag => ({
  takes,
  read: (content) => (typeof content === 'string' && form.test(content) ? read(content) : UNFIT),
});
const isPair = (entry: unknown): entry is [unknown, unknown] => Array.isArray(entry) && entry.length === 2;

const TAGS = {
  $date: fromText('a time with its offset, such as "2030-01-31T08:00:00Z"', /T/, (text) =>
    new Date(text).toJSON() === text ? new Date(text) : new Date(toEpochMillis(text, '$date')),
  ),
  $bigint: fromText('a whole number in quotes', /^-?\d+$/, BigInt),
  $number: fromText('a number in quotes', /./, (text) => {
    if (NUMERAL.test(text)) return readNumeral(text);
    return /^(?:NaN|-?Infinity)$/.test(text) ? Number(text) : UNFIT;
  }),
  $buffer: fromText('base64', BASE64, (text) => Buffer.from(text, 'base64')),
  $bytes: fromText('base64', BASE64, (text) => new Uint8Array(Buffer.from(text, 'base64'))),
  $encoded: fromText('left as it was', /./, decode),
  $undefined: { takes: 'true', read: (content) => (content === true ? undefined : UNFIT) },
  $set: {
    takes: 'a list',
    read: (content, revive, old) =>
      Array.isArray(content) ? new Set(reviveItems(content, old instanceof Set ? [...old] : [], revive)) : UNFIT,
  },
  $map: {
    takes: 'a list of pairs',
    read: (content, revive, old) =>
      Array.isArray(content) && content.every(isPair)
        ? new Map(reviveItems(content, old instanceof Map ? [...old] : [], revive) as [unknown, unknown][])
        : UNFIT,
  },
  $object: {
    takes: 'an object',
    read: (content, revive, old) => (isPlainObject(content) ? reviveFields(content, old, revive) : UNFIT),
  },
} satisfies Record<string, Tag>;

type TagName = keyof typeof TAGS;

function tagIn(json: unknown): TagName | undefined {
  const [name, ...others] = isPlainObject(json) ? Object.keys(json) : [];
  return name !== undefined && others.length === 0 && Object.hasOwn(TAGS, name) ? (name as TagName) : undefined;
}

export function toTyped(value: unknown): unknown {
  if (value === undefined) return { $undefined: true };
  if (typeof value === 'bigint') return { $bigint: String(value) };
  if (Object.is(value, -0)) return { $number: '-0' };
  if (typeof value === 'number') return isExact(String(value)) ? value : { $number: String(value) };
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return Array.from(value, toTyped);
  if (value instanceof Numeral) return { $number: value.text };
  if (value instanceof Date && !Number.isNaN(value.getTime())) return { $date: value.toISOString() };
  if (value instanceof Map) return { $map: toTyped([...value]) };
  if (value instanceof Set) return { $set: toTyped([...value]) };
  if (Buffer.isBuffer(value)) return { $buffer: value.toString('base64') };
  if (value instanceof Uint8Array) return { $bytes: Buffer.from(value).toString('base64') };
  if (!isPlainObject(value)) return { $encoded: encode(value, 'input', Infinity) };
  const fields = Object.fromEntries(Object.entries(value).map(([name, child]) => [name, toTyped(child)]));
  return tagIn(fields) ? { $object: fields } : fields;
}

/** With `old`, it also takes JSON as reports show it: a value without a tag keeps the type that its place had. */
export function fromTyped(json: unknown, old?: unknown, path = 'input'): unknown {
  const revive: Revive = (child, oldChild, step) => fromTyped(child, oldChild, `${path}.${step}`);
  const read = (tag: TagName, content: unknown, advice = '') => {
    const value = readTag(tag, content, revive, old);
    if (value !== UNFIT) return value;
    const problem = `${path} is a ${tag}, which must be ${TAGS[tag].takes}, but has ${clip(toJson(content), 60)}.`;
    throw new DroverError('INVALID_INPUT', problem + advice);
  };

  const tag = tagIn(json);
  const content = tag && ownProperty(json, tag);
  // A user's own field may have a tag's name.
  if (tag && (tagIn(old) !== tag || (tag === '$object' && tagIn(content) === tag))) return read(tag, content);
  const implied = impliedTag(json, old);
  if (implied) return read(...implied, ' To change its type, use exact (--exact).');
  if (isShownLossily(old) && toJson(old) === toJson(json)) return old;
  if (Array.isArray(json)) return reviveItems(json, Array.isArray(old) ? old : [], revive);
  return isPlainObject(json) ? reviveFields(json, old, revive) : json;
}

function readTag(tag: TagName, content: unknown, revive: Revive, old: unknown): unknown {
  try {
    return TAGS[tag].read(content, revive, old);
  } catch (error) {
    // It is about a value within this one.
    if (error instanceof DroverError && error.code === 'INVALID_INPUT') throw error;
    return UNFIT;
  }
}

/** The reverse of `toJson`, for a value that stands where `old` did. */
function impliedTag(json: unknown, old: unknown): [TagName, content: unknown] | undefined {
  const isScalar = typeof json === 'string' || typeof json === 'number';
  if (old instanceof Date && typeof json === 'string') return ['$date', json];
  if (typeof old === 'bigint' && isScalar) return ['$bigint', String(json)];
  if (old instanceof Numeral && isScalar) {
    // Reports show it rounded.
    return ['$number', String(json) === String(Number(old.text)) ? old.text : String(json)];
  }
  if (old instanceof Map && Array.isArray(json)) return ['$map', json];
  if (old instanceof Set && Array.isArray(json)) return ['$set', json];
  const base64 = ownProperty(json, 'base64');
  if (old instanceof Uint8Array && base64 !== undefined) return [Buffer.isBuffer(old) ? '$buffer' : '$bytes', base64];
  return undefined;
}

/** Such as NaN, a RegExp or an Error, which can be kept but not edited. */
function isShownLossily(old: unknown): boolean {
  if (typeof old === 'number') return !Number.isFinite(old) || Object.is(old, -0);
  return typeof old === 'object' && old !== null && !Array.isArray(old) && !isPlainObject(old);
}

/** An item that is unchanged keeps its types wherever it has moved to. Any other goes by the item in its place. */
function reviveItems(items: unknown[], old: unknown[], revive: Revive): unknown[] {
  const shown = old.map((item) => toJson(item));
  const places = new Map(shown.map((json, at) => [json, at]));
  return items.map((item, at) => {
    const json = old.length > 0 ? toJson(item) : '';
    const place = shown[at] === json ? at : (places.get(json) ?? Math.min(at, old.length - 1));
    return revive(item, old[place], at);
  });
}

function reviveFields(fields: Record<string, unknown>, old: unknown, revive: Revive): unknown {
  const entries = Object.entries(fields);
  return Object.fromEntries(entries.map(([name, child]) => [name, revive(child, ownProperty(old, name), name)]));
}
