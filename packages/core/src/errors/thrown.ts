import { inspect } from 'node:util';

// Code can throw anything, and looking at it can run more code: a getter, a Proxy's trap, a custom `inspect`.
// Nothing here throws.

/** The property, or `undefined` if there is none or it cannot be read. */
export function peek(value: unknown, key: PropertyKey): unknown {
  try {
    return (value as Record<PropertyKey, unknown> | null | undefined)?.[key];
  } catch {
    return undefined;
  }
}

export function show(value: unknown): string {
  if (typeof value === 'string') return value;
  for (const customInspect of [true, false]) {
    try {
      return inspect(value, { customInspect });
    } catch {
      // Its own way of showing itself may be what failed.
    }
  }
  return 'A value that cannot be shown';
}
