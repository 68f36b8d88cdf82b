import { checkBoolean, checkOptions, decode, DEFAULT_MAX_DATA_SIZE, DroverError, encode } from '@drover/core';
import { encodeAsJson, hasCode, invalid, isEnvelope, isPlainObject } from '@drover/core';
import type { Engine } from '@drover/engine';
import { prepareEdit, type InputEdit, type StoredInput } from '@drover/engine/admin';
import type { EditableInput, RetryOptions } from '../api/tasks.js';
import { parseExactJson } from '../json/exact.js';
import { Numeral, parseKeepingNumerals, restoreNumerals, writeNumerals } from '../json/numerals.js';
import { fromTyped, toTyped } from '../json/typed.js';

const SIZE_ADVICE = 'Store large content as a blob and pass its id.';
const UNREADABLE = Symbol('unreadable');

/** Checks the options, and says whether they give a new input. */
export function isEdit(options: RetryOptions): boolean {
  checkOptions(options, ['input', 'json', 'exact', 'revision'], 'the options of tasks.retry');
  const { input, json, exact = false, revision } = options;
  checkBoolean(exact, 'exact');
  if (json !== undefined && typeof json !== 'string') throw invalid('json', 'JSON as text', typeof json);
  if (json !== undefined && input !== undefined) {
    throw new DroverError('INVALID_ARGUMENT', 'Give input or json, not both.');
  }
  if (revision !== undefined && typeof revision !== 'string') {
    throw invalid('revision', 'that of tasks.input', revision);
  }
  return input !== undefined || json !== undefined;
}

export function toEditable(engine: Engine, stored: StoredInput): EditableInput {
  return { json: JSON.stringify(toTyped(valueOf(engine, stored)), null, 2), revision: stored.revision };
}

export async function toEdit(engine: Engine, stored: StoredInput, options: RetryOptions): Promise<InputEdit> {
  const { json, exact, revision = stored.revision } = options;
  const old = readableValueOf(engine, stored);
  const input =
    json === undefined
      ? restoreNumerals(options.input, old)
      : fromTyped(parseExactJson(json, 'The input'), exact || old === UNREADABLE ? undefined : old);
  return prepareEdit(engine, { ...stored, revision }, toStored(input, stored));
}

function valueOf({ cipher }: Engine, { data }: StoredInput): unknown {
  const text = cipher.open(data);
  try {
    return text === '' || isEnvelope(text) ? decode(text) : parseKeepingNumerals(text);
  } catch (cause) {
    throw new DroverError('DAMAGED', 'The stored input cannot be decoded. It can only be replaced whole.', { cause });
  }
}

/** An input that is lost can still be replaced. */
function readableValueOf(engine: Engine, stored: StoredInput): unknown {
  try {
    return valueOf(engine, stored);
  } catch (error) {
    if (hasCode(error, 'NO_SECRET', 'DAMAGED')) return UNREADABLE;
    throw error;
  }
}

function toStored(input: unknown, { data, wantsJson }: StoredInput): string {
  // Its producer may have had a higher limit.
  const limit = Math.max(DEFAULT_MAX_DATA_SIZE, Buffer.byteLength(data));
  const text = (wantsJson ? encodeAsJson : encode)(input, 'input', limit, SIZE_ADVICE);
  if (wantsJson && (text === '' || isEnvelope(text))) {
    throw new DroverError('INVALID_INPUT', 'Another BullMQ client added this job, so its input must be plain JSON.');
  }
  const [numeral] = isEnvelope(text) ? leavesOf(input).filter(([, leaf]) => leaf instanceof Numeral) : [];
  if (!numeral) return writeNumerals(text);
  const problem = `${nameOf(numeral[0])} is a number that can be kept exactly only in plain JSON.`;
  throw new DroverError('INVALID_INPUT', `${problem} Make it a BigInt or text.`);
}

type Leaf = [path: string[], value: unknown];

const nameOf = (path: string[]) => ['input', ...path].join('.');

function leavesOf(value: unknown, path: string[] = []): Leaf[] {
  const members = value instanceof Map || value instanceof Set ? [...value] : value;
  if (!Array.isArray(members) && !isPlainObject(members)) return [[path, value]];
  return Object.entries(members).flatMap(([name, child]) => leavesOf(child, [...path, name]));
}
