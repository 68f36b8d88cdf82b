import { decode, encode, isPlainObject } from '@drover/core';
import { lazyCopy } from './lazy-copy.js';

/** From this many members, at any depth, a property is copied only if it is read. */
const HEAVY = 1000;
/** How many readers in loops get a plain copy. More would cost the square of a list that is iterated. */
const PLAIN_COPIES = 10;
/** The built-ins that are stored as they are, and have no members to visit. Typed arrays are too. */
const LEAVES = new Set<unknown>([Date, RegExp, ArrayBuffer, URL].map(({ prototype }) => prototype));

const isBinary = (value: unknown) => ArrayBuffer.isView(value) || value instanceof ArrayBuffer;

/** The members of plain data, or undefined for a value that a copy would not do justice to, such as a class's instance. */
export function membersOf(value: object): Iterable<unknown> | undefined {
  const prototype: unknown = Object.getPrototypeOf(value);
  if (Array.isArray(value) || prototype === Set.prototype) return value as Iterable<unknown>;
  if (prototype === Map.prototype) return [...(value as Map<unknown, unknown>)].flat();
  if (isPlainObject(value)) return Object.values(value);
  return LEAVES.has(prototype) || ArrayBuffer.isView(value) || prototype === Error.prototype ? [] : undefined;
}

/** A value of which each reader gets a copy. Functions and instances of classes within it are shared. */
export class Original {
  private readonly heavy = new Set<unknown>();
  private readonly shared = new Set<unknown>();
  private isSurveyed = false;
  private repeats = 0;

  constructor(private readonly value: unknown) {}

  /** `isRepeated` is for a reader in a loop, whose copy may have proxies for its heavy parts. */
  copy(isRepeated = false): unknown {
    if (!this.isSurveyed) this.survey(this.value, []);
    this.isSurveyed = true;
    return isRepeated && ++this.repeats > PLAIN_COPIES ? this.lazyCopyOf(this.value) : this.copyOf(this.value);
  }

  /** Returns its weight. */
  private survey(value: unknown, parents: unknown[]): number {
    if (typeof value !== 'object' || value === null) return 1;
    const members = parents.includes(value) ? undefined : membersOf(value);
    if (!members) this.shared.add(value);
    let weight = isBinary(value) ? value.byteLength / 64 : 1;
    parents.push(value);
    for (const member of members ?? []) weight += this.survey(member, parents);
    parents.pop();
    if (weight >= HEAVY) this.heavy.add(value);
    return weight;
  }

  private lazyCopyOf(value: unknown): unknown {
    if (!this.heavy.has(value) || this.shared.has(value) || isBinary(value)) return this.copyOf(value);
    return lazyCopy(value as object, (member) => this.lazyCopyOf(member));
  }

  private copyOf(value: unknown): unknown {
    if (typeof value !== 'object' || value === null || this.shared.has(value)) return value;
    if (Array.isArray(value)) return value.map((item) => this.copyOf(item));
    if (isPlainObject(value)) return this.copyProperties(value);
    if (value instanceof Map) return new Map(Array.from(value, ([key, item]) => [this.copyOf(key), this.copyOf(item)]));
    if (value instanceof Set) return new Set(Array.from(value, (item) => this.copyOf(item)));
    if (value instanceof Date) return new Date(value);
    if (value instanceof URL) return new URL(value);
    return Buffer.isBuffer(value) ? Buffer.from(value) : decode(encode(value, 'ctx.input', Infinity));
  }

  /** A step that reads the order's id must not pay for all its lines. */
  private copyProperties(source: Record<string, unknown>): object {
    const copy = { ...source };
    for (const key in copy) {
      const member = copy[key];
      if (typeof member !== 'object' || !Object.hasOwn(copy, key)) continue;
      if (!this.heavy.has(member)) copy[key] = this.copyOf(member);
      else defineLazily(copy, key, () => this.copyOf(member));
    }
    return copy;
  }
}

function defineLazily(target: object, key: string, make: () => unknown): void {
  let made: { value: unknown } | undefined;
  Object.defineProperty(target, key, {
    get: () => (made ??= { value: make() }).value,
    set(value: unknown) {
      made = { value };
    },
  });
}
