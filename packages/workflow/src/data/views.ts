import { inspect } from 'node:util';
import { property, type Container } from '@drover/core';
import type { Draft } from './draft.js';

/** What a step sees in place of `container`: it behaves the same, but reads and writes go to `draft`. */
export function viewOf(container: Container, draft: Draft): object {
  if (container instanceof Map) return mapView(draft);
  if (container instanceof Set) return setView(draft);
  if (Array.isArray(container)) return new Proxy<object>(ARRAY_TARGET, new ArrayTraps(draft));
  return new Proxy<object>(OBJECT_TARGET, new ObjectTraps(draft));
}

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
  constructor(protected readonly draft: Draft) {}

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
    return this.draft.has(key) ? this.draft.get(key) : Reflect.get(Object.prototype, key, view);
  }

  has(_: object, key: string | symbol): boolean {
    return this.draft.has(key) || key in Object.prototype;
  }

  set(_: object, key: string | symbol, value: unknown): boolean {
    if (value === undefined) this.draft.delete(key);
    else this.draft.set(key, value);
    return true;
  }

  deleteProperty(target: object, key: string | symbol): boolean {
    return this.set(target, key, undefined);
  }

  ownKeys(): string[] {
    return this.draft.keys() as string[];
  }

  getOwnPropertyDescriptor(_: object, key: string | symbol): PropertyDescriptor | undefined {
    return this.draft.has(key) ? property(this.draft.get(key)) : undefined;
  }
}

class ArrayTraps extends Traps {
  get(_: object, key: string | symbol, view: object): unknown {
    const { draft } = this;
    if (key === 'length') return draft.length;
    // Told apart from a write at the next index, so that the pushes of concurrent branches add up.
    if (key === 'push') return (...items: unknown[]) => draft.push(items);
    const index = toIndex(key);
    return index === undefined ? Reflect.get(Array.prototype, key, view) : draft.get(index);
  }

  has(_: object, key: string | symbol): boolean {
    return this.holds(key) || key in Array.prototype;
  }

  set(_: object, key: string | symbol, value: unknown): boolean {
    const index = toIndex(key);
    if (key === 'length') this.draft.resize(value as number);
    else if (index === undefined) return false;
    else this.draft.set(index, value);
    return true;
  }

  deleteProperty(_: object, key: string | symbol): boolean {
    if (this.holds(key)) this.draft.delete(toIndex(key));
    return true;
  }

  ownKeys(): string[] {
    return [...this.draft.keys().map(String), 'length'];
  }

  getOwnPropertyDescriptor(_: object, key: string | symbol): PropertyDescriptor | undefined {
    if (key === 'length') return { value: this.draft.length, writable: true };
    return this.holds(key) ? property(this.draft.get(toIndex(key))) : undefined;
  }

  private holds(key: string | symbol): boolean {
    return (toIndex(key) ?? Infinity) < this.draft.length;
  }
}

function toIndex(key: string | symbol): number | undefined {
  return typeof key === 'string' && /^(0|[1-9]\d*)$/.test(key) ? Number(key) : undefined;
}

function mapView(draft: Draft): object {
  const copy = () => new Map(draft.keys().map((key) => [key, draft.get(key)]));
  const view: object = collectionView(Map.prototype, draft, copy, {
    get: (key: unknown) => draft.get(key),
    set: (key: unknown, value: unknown) => (draft.set(key, value), view),
  });
  return view;
}

function setView(draft: Draft): object {
  const view: object = collectionView(Set.prototype, draft, () => new Set(draft.keys()), {
    add: (key: unknown) => (draft.set(key, true), view),
  });
  return view;
}

/** Methods that concern one member go to `draft`. Those that read them all are answered by a real copy. */
function collectionView(prototype: object, draft: Draft, copy: () => object, own: object): object {
  const methods = {
    ...own,
    has: (key: unknown) => draft.has(key),
    delete: (key: unknown) => draft.has(key) && (draft.delete(key), true),
    clear: () => draft.keys().forEach((key) => draft.delete(key)),
  };
  return new Proxy(Object.assign(Object.create(prototype), { [inspect.custom]: copy }), {
    get(_, key) {
      if (key === 'size') return draft.size;
      if (Object.hasOwn(methods, key)) return Reflect.get(methods, key);
      const inherited: unknown = Reflect.get(prototype, key);
      if (typeof inherited !== 'function' || key === 'constructor') return inherited;
      return (...args: unknown[]) => inherited.apply(copy(), args);
    },
    ownKeys: () => [],
  });
}
