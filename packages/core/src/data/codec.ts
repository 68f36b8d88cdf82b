import { types } from 'node:util';
import { isDate, isError, isMap, isRegExp, isSet, tagOf } from './built-ins.js';
import { fingerprintOf, isSealed, noSecret } from '../encryption/sealed.js';
import { DroverError } from '../errors/drover-error.js';
import { ENVELOPE_KEY, openEnvelope, sealEnvelope, VIEW_TAG } from './envelope.js';

export const DEFAULT_MAX_DATA_SIZE = 8 * 1024 * 1024;
const SIZE_ADVICE = 'Store large content as a blob and pass its id, or raise maxDataSize.';
const MAX_DEPTH = 100;
const ENVELOPE_START = `{"${ENVELOPE_KEY}":"`;

/**
 * Data as text: JSON where JSON is exact, so that other BullMQ clients can read it, and an envelope otherwise.
 * `undefined` is the empty string. `argument` names the data in errors, and `advice` is for data over `maxSize`.
 */
export function encode(
  value: unknown,
  argument = 'data',
  maxSize = DEFAULT_MAX_DATA_SIZE,
  advice = SIZE_ADVICE,
): string {
  if (value === undefined) return '';
  const survey = new Survey(argument, maxSize, advice);
  survey.visit(value);
  const text = survey.fitsJson ? JSON.stringify(value) : JSON.stringify({ [ENVELOPE_KEY]: sealEnvelope(value) });
  // A UTF-16 unit takes at most three bytes, so most texts need no counting.
  if (text.length * 3 > maxSize) {
    const bytes = survey.fitsJson ? Buffer.byteLength(text) : Math.floor((text.length * 3) / 4);
    if (bytes > maxSize) throw survey.tooLarge();
  }
  return text;
}

/** Like `encode`, for a BullMQ client to read: JSON as it would write it, unless that could not hold the data at all. */
export function encodeAsJson(value: unknown, argument: string, maxSize: number, advice?: string): string {
  const text = encode(value, argument, maxSize, advice);
  if (!isEnvelope(text)) return text;
  let fits = true;
  const json = JSON.stringify(decode(text), (_, child: unknown) => {
    const isLost = typeof child === 'bigint' || isMap(child) || isSet(child);
    fits &&= !isLost;
    return isLost ? null : child;
  });
  return fits && !isEnvelope(json) && Buffer.byteLength(json) <= maxSize ? json : text;
}

/** Throws if `text` is not something that `encode` or another BullMQ client wrote, or is still sealed. */
export function decode(text: string): unknown {
  if (text === '') return undefined;
  const value: unknown = JSON.parse(text);
  if (!isEnvelope(text)) return value;
  if (isSealed(text)) throw noSecret(fingerprintOf(text));
  return openEnvelope((value as Record<string, string>)[ENVELOPE_KEY] ?? '');
}

export function isEnvelope(text: string): boolean {
  return text.startsWith(ENVELOPE_START);
}

/** One walk that refuses what cannot be stored and finds out whether JSON would change anything. */
class Survey {
  fitsJson = true;
  /** A lower bound on the encoded size: oversized data is refused before any of it is encoded. */
  private size = 0;
  private readonly parents: object[] = [];
  private readonly path: (string | number)[] = [];

  constructor(
    private readonly argument: string,
    private readonly maxSize: number,
    private readonly advice: string,
  ) {}

  tooLarge(): DroverError {
    const { argument, maxSize, advice } = this;
    return new DroverError('TOO_LARGE', `${argument} is larger than the limit of ${maxSize} bytes. ${advice}`);
  }

  visit(value: unknown): void {
    this.grow(typeof value === 'string' ? value.length + 1 : 1);
    switch (typeof value) {
      case 'string':
      case 'boolean':
        return;
      case 'number':
        if (!Number.isFinite(value) || Object.is(value, -0)) this.fitsJson = false;
        return;
      case 'bigint':
      case 'undefined':
        this.fitsJson = false;
        return;
      case 'object':
        if (value !== null) this.visitObject(value);
        return;
      default:
        throw this.refuse(`a ${typeof value}, which cannot be stored`);
    }
  }

  private visitObject(value: object): void {
    if (this.parents.includes(value)) throw this.refuse('a cycle (a reference to an object that contains it)');
    if (this.parents.push(value) > MAX_DEPTH) {
      throw new DroverError('TOO_LARGE', `${this.argument} is nested more than ${MAX_DEPTH} levels deep. Flatten it.`);
    }
    if (Array.isArray(value)) {
      for (let index = 0; index < value.length; index++) this.visitChild(index, value[index]);
    } else if (Object.getPrototypeOf(value) === Object.prototype || !this.visitInstance(value)) {
      this.visitProperties(value as Record<string, unknown>);
    }
    this.parents.pop();
  }

  private visitProperties(value: Record<string, unknown>): void {
    for (const key of Object.keys(value)) {
      const child = value[key];
      if (child === undefined) continue;
      if (key === ENVELOPE_KEY) this.fitsJson = false;
      this.grow(key.length);
      this.visitChild(key, child);
    }
  }

  /** Returns false for an instance that is stored as its own properties. */
  private visitInstance(value: object): boolean {
    const hasKeys = isMap(value);
    if (hasKeys || isSet(value)) {
      let index = 0;
      for (const [key, child] of value.entries()) {
        if (hasKeys) this.visitChild(index, key);
        this.visitChild(index++, child);
      }
    } else if (types.isArrayBuffer(value) || (ArrayBuffer.isView(value) && VIEW_TAG.test(tagOf(value)))) {
      this.grow(value.byteLength);
    } else if (!(isDate(value) || isRegExp(value) || isError(value))) {
      return this.visitForeign(value);
    }
    this.fitsJson = false;
    return true;
  }

  private visitForeign(value: object): boolean {
    if ('toJSON' in value && typeof value.toJSON === 'function') {
      this.visit(value.toJSON());
      return true;
    }
    // Built-ins such as Promise and WeakMap keep their state where no encoder can reach it.
    const type = tagOf(value);
    if (type !== 'Object') throw this.refuse(`a ${type}, which cannot be stored`);
    return false;
  }

  private visitChild(key: string | number, child: unknown): void {
    this.path.push(key);
    this.visit(child);
    this.path.pop();
  }

  private grow(bytes: number): void {
    if ((this.size += bytes) > this.maxSize) throw this.tooLarge();
  }

  private refuse(what: string): DroverError {
    const where = this.path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`)).join('');
    return new DroverError('INVALID_INPUT', `${this.argument}${where} is ${what}. Pass plain data.`);
  }
}
