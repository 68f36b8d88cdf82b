import { inspect } from 'node:util';
import type { Container } from './patch.js';

/** A container by its members. `length`, `push` and `resize` are an array's; `size` is a Map's or a Set's. */
export interface Members {
  readonly length: number;
  readonly size: number;
  has(key: unknown): boolean;
  keys(): unknown[];
  get(key: unknown): unknown;
  set(key: unknown, value: unknown): void;
  delete(key: unknown): void;
  push(items: unknown[]): number;
  resize(length: number): void;
}

/** What a step sees in place of `container`: it behaves the same, but reads and writes go to `members`. */
export function viewOf(container: Container, members: Members): object {
  if (container instanceof Map) return mapView(members);
  if (container instanceof Set) return setView(members);
  return Array.isArray(container) ? arrayView(members) : objectView(members);
}

const property = (value: unknown) => ({ value, writable: true, enumerable: true, configurable: true });

/** `console.log` looks behind a proxy, at its target. */
function printingAs<Target extends object>(target: Target, content: () => unknown): Target {
  return Object.assign(target, { [inspect.custom]: content });
}

function objectView(members: Members): object {
  const write = (key: string | symbol, value: unknown) => {
    if (value === undefined) members.delete(key);
    else members.set(key, value);
    return true;
  };
  const view: object = new Proxy(
    printingAs({}, () => ({ ...view })),
    {
      get: (_, key) => (members.has(key) ? members.get(key) : Reflect.get(Object.prototype, key, view)),
      has: (_, key) => members.has(key) || key in Object.prototype,
      set: (_, key, value) => write(key, value),
      defineProperty: (_, key, { value }) => write(key, value),
      deleteProperty: (_, key) => write(key, undefined),
      ownKeys: () => members.keys() as string[],
      getOwnPropertyDescriptor: (_, key) => (members.has(key) ? property(members.get(key)) : undefined),
    },
  );
  return view;
}

function toIndex(key: string | symbol): number | undefined {
  return typeof key === 'string' && /^(0|[1-9]\d*)$/.test(key) ? Number(key) : undefined;
}

function arrayView(members: Members): unknown[] {
  const holds = (index: number | undefined) => index !== undefined && index < members.length;
  const view: unknown[] = new Proxy(
    printingAs([], () => [...view]),
    {
      get(_, key) {
        if (key === 'length') return members.length;
        // Told apart from a write at the next index, so that the pushes of concurrent branches add up.
        if (key === 'push') return (...items: unknown[]) => members.push(items);
        const index = toIndex(key);
        return index === undefined ? Reflect.get(Array.prototype, key, view) : members.get(index);
      },
      has: (_, key) => holds(toIndex(key)) || key in Array.prototype,
      set(_, key, value) {
        const index = toIndex(key);
        if (key === 'length') members.resize(value);
        else if (index === undefined) return false;
        else members.set(index, value);
        return true;
      },
      deleteProperty(_, key) {
        if (holds(toIndex(key))) members.delete(toIndex(key));
        return true;
      },
      ownKeys: () => [...members.keys().map(String), 'length'],
      getOwnPropertyDescriptor(_, key) {
        if (key === 'length') return { value: members.length, writable: true };
        return holds(toIndex(key)) ? property(members.get(toIndex(key))) : undefined;
      },
    },
  );
  return view;
}

function mapView(members: Members): object {
  const copy = () => new Map(members.keys().map((key) => [key, members.get(key)]));
  const view: object = collectionView(Map.prototype, members, copy, {
    get: (key: unknown) => members.get(key),
    set: (key: unknown, value: unknown) => (members.set(key, value), view),
  });
  return view;
}

function setView(members: Members): object {
  const view: object = collectionView(Set.prototype, members, () => new Set(members.keys()), {
    add: (key: unknown) => (members.set(key, true), view),
  });
  return view;
}

/** Methods that concern one member go to `members`. Those that read them all are answered by a real copy. */
function collectionView(prototype: object, members: Members, copy: () => object, own: object): object {
  const methods = {
    ...own,
    has: (key: unknown) => members.has(key),
    delete: (key: unknown) => members.has(key) && (members.delete(key), true),
    clear: () => members.keys().forEach((key) => members.delete(key)),
  };
  return new Proxy(printingAs(Object.create(prototype), copy), {
    get(_, key) {
      if (key === 'size') return members.size;
      if (Object.hasOwn(methods, key)) return Reflect.get(methods, key);
      const inherited: unknown = Reflect.get(prototype, key);
      if (typeof inherited !== 'function' || key === 'constructor') return inherited;
      return (...args: unknown[]) => inherited.apply(copy(), args);
    },
    ownKeys: () => [],
  });
}
