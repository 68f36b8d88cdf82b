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
  if (Array.isArray(container)) return new Proxy<object>(ARRAY_TARGET, new ArrayTraps(members));
  return new Proxy<object>(OBJECT_TARGET, new ObjectTraps(members));
}

const property = (value: unknown) => ({ value, writable: true, enumerable: true, configurable: true });

// `console.log` looks behind a proxy, at its target, and calls this method on the proxy.
const OBJECT_TARGET = {
  [inspect.custom]() {
    return { ...this };
  },
};
const ARRAY_TARGET = Object.assign([], {
  [inspect.custom](this: unknown[]) {
    return [...this];
  },
});

abstract class Traps implements ProxyHandler<object> {
  constructor(protected readonly members: Members) {}

  abstract set(target: object, key: string | symbol, value: unknown): boolean;

  defineProperty(target: object, key: string | symbol, descriptor: PropertyDescriptor): boolean {
    return 'value' in descriptor && this.set(target, key, descriptor.value);
  }

  // Storage would keep neither, and all views share their target.
  preventExtensions(): boolean {
    return false;
  }

  setPrototypeOf(): boolean {
    return false;
  }
}

class ObjectTraps extends Traps {
  get(_: object, key: string | symbol, view: object): unknown {
    return this.members.has(key) ? this.members.get(key) : Reflect.get(Object.prototype, key, view);
  }

  has(_: object, key: string | symbol): boolean {
    return this.members.has(key) || key in Object.prototype;
  }

  set(_: object, key: string | symbol, value: unknown): boolean {
    if (value === undefined) this.members.delete(key);
    else this.members.set(key, value);
    return true;
  }

  deleteProperty(target: object, key: string | symbol): boolean {
    return this.set(target, key, undefined);
  }

  ownKeys(): string[] {
    return this.members.keys() as string[];
  }

  getOwnPropertyDescriptor(_: object, key: string | symbol): PropertyDescriptor | undefined {
    return this.members.has(key) ? property(this.members.get(key)) : undefined;
  }
}

class ArrayTraps extends Traps {
  get(_: object, key: string | symbol, view: object): unknown {
    const { members } = this;
    if (key === 'length') return members.length;
    // Told apart from a write at the next index, so that the pushes of concurrent branches add up.
    if (key === 'push') return (...items: unknown[]) => members.push(items);
    const index = toIndex(key);
    return index === undefined ? Reflect.get(Array.prototype, key, view) : members.get(index);
  }

  has(_: object, key: string | symbol): boolean {
    return this.holds(key) || key in Array.prototype;
  }

  set(_: object, key: string | symbol, value: unknown): boolean {
    const index = toIndex(key);
    if (key === 'length') this.members.resize(value as number);
    else if (index === undefined) return false;
    else this.members.set(index, value);
    return true;
  }

  deleteProperty(_: object, key: string | symbol): boolean {
    if (this.holds(key)) this.members.delete(toIndex(key));
    return true;
  }

  ownKeys(): string[] {
    return [...this.members.keys().map(String), 'length'];
  }

  getOwnPropertyDescriptor(_: object, key: string | symbol): PropertyDescriptor | undefined {
    if (key === 'length') return { value: this.members.length, writable: true };
    return this.holds(key) ? property(this.members.get(toIndex(key))) : undefined;
  }

  private holds(key: string | symbol): boolean {
    return (toIndex(key) ?? Infinity) < this.members.length;
  }
}

function toIndex(key: string | symbol): number | undefined {
  return typeof key === 'string' && /^(0|[1-9]\d*)$/.test(key) ? Number(key) : undefined;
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
  return new Proxy(Object.assign(Object.create(prototype), { [inspect.custom]: copy }), {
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
