import { inspect } from 'node:util';
import { DroverError } from './drover-error.js';

/** Whatever could be an encryption secret, padded or not, with those that follow it, of which the last may be cut. */
const SECRETS = /([\w+/-]{43}=|(?<![\w+/-])(?=[\w+/-]*[A-Z])[\w+/-]{43}(?![\w+/-]))(\s*,\s*[\w+/=-]+)*/g;

/** The error for a bad argument: what it is called, what was expected and what came. */
export function invalid(argument: string, expected: string, received: unknown): DroverError {
  const shown = inspect(received, { depth: -1, maxStringLength: 80, breakLength: Infinity })
    // A Redis URL passed in the wrong place must not bring its password into a log, and nor must a secret.
    .replace(/(:\/\/).*(@|(?='\.\.\.))/, '$1***$2')
    .replace(SECRETS, '***');
  return new DroverError('INVALID_ARGUMENT', `${argument} must be ${expected}, but it is ${shown}.`);
}

/** Refuses anything but an object whose keys are all `known`. */
export function checkOptions(options: unknown, known: readonly string[], argument: string): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw invalid(argument, 'an object', options);
  }
  for (const key in options) {
    if (known.includes(key)) continue;
    const message = `Unknown option "${key.replace(SECRETS, '***')}" in ${argument}. The options are: ${known.join(', ')}.`;
    throw new DroverError('INVALID_ARGUMENT', message);
  }
}

export function checkInteger(value: unknown, argument: string, min: number, max = Number.MAX_SAFE_INTEGER): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max) return value;
  const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
  throw invalid(argument, `a whole number ${range}`, value);
}

export function checkChoice<const Choice>(value: unknown, choices: readonly Choice[], argument: string): Choice {
  if (choices.includes(value as Choice)) return value as Choice;
  throw invalid(argument, `one of ${choices.map((choice) => inspect(choice)).join(', ')}`, value);
}

export function checkBoolean(value: unknown, argument: string): boolean {
  if (typeof value === 'boolean') return value;
  throw invalid(argument, 'true or false', value);
}

export function checkFunction<Value>(value: Value, argument: string): NonNullable<Value> {
  if (typeof value === 'function') return value;
  throw invalid(argument, 'a function', value);
}

export function checkArray<Item>(value: readonly Item[], argument: string): readonly Item[] {
  if (Array.isArray(value)) return value;
  throw invalid(argument, 'an array', value);
}

const IDENTIFIER = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.@/-]{0,127}$/u;

/** A name that becomes part of a key's structure (a namespace, a queue), so it has no separator, brace or glob. */
export function checkIdentifier(value: unknown, argument: string): string {
  if (typeof value === 'string' && IDENTIFIER.test(value)) return value;
  throw invalid(argument, '1 to 128 letters, digits and _ . @ / - (the first a letter, digit or _)', value);
}

const NAME = /^(?!\s)[^\p{Cc}\p{Cs}]{1,128}(?<!\s)$/u;

/** A name that is only ever data (a task, a schedule, a node). Other clients' job names may hold anything printable. */
export function checkName(value: unknown, argument: string): string {
  if (typeof value === 'string' && NAME.test(value)) return value;
  throw invalid(argument, '1 to 128 printable characters with no space at either end', value);
}

const MAX_KEY_LENGTH = 1024;

/** A key taken from users' data: a tenant, a unique key. Numbers stand for their text. */
export function checkKey(value: unknown, argument: string): string {
  if (typeof value === 'bigint' || Number.isFinite(value)) return String(value);
  if (typeof value === 'string' && value !== '' && value.length <= MAX_KEY_LENGTH && !/\p{Cs}/u.test(value)) {
    return value;
  }
  throw invalid(argument, `a number or text of 1 to ${MAX_KEY_LENGTH} characters`, value);
}

/** What a lookup of `what` returned, for a caller to whom its absence is an error. */
export function found<Value>(value: Value | undefined, what: string): Value {
  if (value === undefined) throw new DroverError('NOT_FOUND', `There is no ${what}.`);
  return value;
}
