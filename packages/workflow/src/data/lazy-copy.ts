import { inspect } from 'node:util';
import { property } from '@drover/core';

type CopyOf = (member: unknown) => unknown;
type Collection = Map<unknown, unknown> | Set<unknown>;

/**
 * A copy of an array, object, Map or Set that costs only the members that are looked up. It is a proxy of an empty one,
 * which is filled when anything else is asked of it.
 */
export function lazyCopy(source: object, copyOf: CopyOf): object {
  const copies = new Map<unknown, unknown>();
  const copyAt = (key: unknown, member: unknown) => {
    if (typeof member !== 'object') return member;
    if (!copies.has(key)) copies.set(key, copyOf(member));
    return copies.get(key);
  };
  const isCollection = source instanceof Map || source instanceof Set;
  return isCollection ? lazyCollection(source, copyOf, copyAt) : lazyProperties(source, copyAt);
}

type CopyAt = (key: unknown, member: unknown) => unknown;

/** `console.log` looks behind a proxy, so the empty target has to say what it stands for. */
function fillsOnce<Target extends object>(target: Target, fill: () => void) {
  const state = {
    isEmpty: true,
    filled(): Target {
      if (state.isEmpty && Reflect.deleteProperty(target, inspect.custom)) fill();
      state.isEmpty = false;
      return target;
    },
  };
  Object.defineProperty(target, inspect.custom, { value: () => state.filled(), configurable: true });
  return state;
}

function lazyProperties(source: object, copyAt: CopyAt): object {
  const target: object = Array.isArray(source) ? [] : {};
  const read = (key: string | symbol) => copyAt(key, Reflect.get(source, key));
  const state = fillsOnce(target, () => {
    for (const key of Object.keys(source)) Object.defineProperty(target, key, property(read(key)));
  });
  const isPending = (key: string | symbol) => state.isEmpty && Object.hasOwn(source, key);
  // A search for a primitive needs no copies, and is many times as fast outside the proxy.
  const search = (name: 'includes' | 'indexOf') => (value: unknown, from?: number) =>
    ((state.isEmpty && typeof value !== 'object' ? source : state.filled()) as unknown[])[name](value, from);
  return new Proxy(target, {
    get(_, key) {
      if (isPending(key)) return read(key);
      return Array.isArray(source) && (key === 'includes' || key === 'indexOf')
        ? search(key)
        : Reflect.get(target, key);
    },
    has: (_, key) => isPending(key) || key in target,
    getOwnPropertyDescriptor: (_, key) =>
      isPending(key) && key !== 'length'
        ? property(read(key))
        : Reflect.getOwnPropertyDescriptor(isPending(key) ? state.filled() : target, key),
    ownKeys: () => Reflect.ownKeys(state.filled()),
    set: (_, key, value) => Reflect.set(state.filled(), key, value),
    defineProperty: (_, key, descriptor) => Reflect.defineProperty(state.filled(), key, descriptor),
    deleteProperty: (_, key) => Reflect.deleteProperty(state.filled(), key),
    preventExtensions: () => Reflect.preventExtensions(state.filled()),
  });
}

function lazyCollection(source: Collection, copyOf: CopyOf, copyAt: CopyAt): object {
  const target: Collection = source instanceof Map ? new Map() : new Set();
  const state = fillsOnce(target, () => {
    for (const [key, member] of source.entries()) {
      if (target instanceof Map) target.set(copyOf(key), copyAt(key, member));
      else target.add(copyOf(key));
    }
  });
  return new Proxy(target, {
    get(_, name) {
      if (name === 'size') return (state.isEmpty ? source : target).size;
      const method: unknown = Reflect.get(target, name);
      if (typeof method !== 'function' || name === 'constructor') return method;
      return (...args: unknown[]) =>
        state.isEmpty && (name === 'get' || name === 'has')
          ? copyAt(args[0], method.apply(source, args))
          : method.apply(state.filled(), args);
    },
  });
}
