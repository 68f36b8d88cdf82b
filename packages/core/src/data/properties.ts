/** Leaves out what is `undefined`, so that spreading the result overrides nothing with it. */
export function definedIn<Values extends object>(values: Values): Partial<Values> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Partial<Values>;
}

/** Only these properties, and of those only the ones that are defined. */
export function pick<Values, Key extends keyof Values>(values: Values, keys: readonly Key[]): Pick<Values, Key> {
  return definedIn(Object.fromEntries(keys.map((key) => [key, values[key]]))) as Pick<Values, Key>;
}

/** For a name that a user gave: `constructor` and its like find nothing. */
export function ownProperty(parent: unknown, name: string): unknown {
  const isThere = typeof parent === 'object' && parent !== null && Object.hasOwn(parent, name);
  return isThere ? (parent as Record<string, unknown>)[name] : undefined;
}
