/** Keys from the holder of a run's data, so the first is always `data`. */
export type Path = unknown[];

export type Patch = ['set', Path, unknown] | ['delete', Path] | ['append', Path, unknown[]];

/** What can be changed member by member. Any other value is replaced whole. */
export type Container = Record<string, unknown> | unknown[] | Map<unknown, unknown> | Set<unknown>;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

/** The descriptor that an assignment would make. */
export const property = (value: unknown) => ({ value, writable: true, enumerable: true, configurable: true });

export function isContainer(value: unknown): value is Container {
  if (!isObject(value)) return false;
  const isRecord = Object.getPrototypeOf(value) === Object.prototype;
  return isRecord || Array.isArray(value) || value instanceof Map || value instanceof Set;
}

/** An answer never goes stale, because a change under an object key replaces the whole Map or Set. */
const namedMembers = new WeakMap<Container, boolean>();

/** Whether a path can reach each member. An object as the key of a Map or Set has no name that would find it again. */
export function hasNamedMembers(container: Container): boolean {
  if (!(container instanceof Map || container instanceof Set)) return true;
  const named = namedMembers.get(container) ?? ![...container.keys()].some(isObject);
  namedMembers.set(container, named);
  return named;
}

export function hasMember(container: Container, key: unknown): boolean {
  if (container instanceof Map || container instanceof Set) return container.has(key);
  return Object.hasOwn(container, key as string);
}

export function getMember(container: Container, key: unknown): unknown {
  if (container instanceof Map) return container.get(key);
  if (!hasMember(container, key)) return undefined;
  return container instanceof Set ? true : (container as Record<string, unknown>)[key as string];
}

export function memberAt(root: Container, path: Path): unknown {
  return path.reduce<unknown>((value, key) => (isContainer(value) ? getMember(value, key) : undefined), root);
}

export function applyPatch(root: Container, [operation, path, value]: Patch): void {
  if (operation === 'append') {
    const array = memberAt(root, path) as unknown[];
    for (const item of value) array.push(item);
    return;
  }
  const container = memberAt(root, path.slice(0, -1)) as Container;
  if (operation === 'set') setMember(container, path.at(-1), value);
  else if (container instanceof Map || container instanceof Set) container.delete(path.at(-1));
  else Reflect.deleteProperty(container, path.at(-1) as string);
}

function setMember(container: Container, key: unknown, value: unknown): void {
  if (container instanceof Map) container.set(key, value);
  else if (container instanceof Set) container.add(key);
  else if (Array.isArray(container)) {
    // Storage keeps no holes, and a run must see the same data before and after it is read back.
    while (container.length < (key as number)) container.push(undefined);
    container[key as number] = value;
  } else {
    // Plain assignment to the key `__proto__` would change the prototype.
    Object.defineProperty(container, key as string, property(value));
  }
}

export function formatPath(path: Path): string {
  return `ctx${path.map((key) => (typeof key === 'string' ? `.${key}` : `[${String(key)}]`)).join('')}`;
}
