import { ownProperty } from '@drover/core';

type Scalar = string | number | boolean | Date | undefined;

/**
 * What a caller with `data: false` is shown of a value. `true` passes only a scalar, and an object names
 * the fields that stay, so a field that is added to a reply, at any depth, is hidden until it is added here. One that the
 * reply must have does not compile until then. A function gives what stands in for the value. A list is
 * shown item by item, or with `'none'` is empty.
 */
export type Shown<Value> = [Value] extends [(infer Item)[]]
  ? Shown<Item> | 'none'
  : StandIn<Value> | ([Value] extends [Scalar] ? true : Fields<Value> & object);

type StandIn<Value> = (value: Value) => Value;

export type Fields<Value> = { [Name in keyof Value]: Shown<Exclude<Value[Name], undefined>> };

export function show<Value>(value: Value, shown: Shown<NoInfer<Value>>): Value {
  return apply(value, shown) as Value;
}

function apply(value: unknown, shown: unknown): unknown {
  if (value === undefined || shown === true) return value;
  if (shown === 'none') return [];
  if (Array.isArray(value)) return value.map((item: unknown) => apply(item, shown));
  if (typeof shown === 'function') return (shown as StandIn<unknown>)(value);
  const fields = Object.entries(shown as object);
  return Object.fromEntries(fields.map(([name, field]) => [name, apply(ownProperty(value, name), field)]));
}

/** Fields that stay as they are. */
export function plain<const Name extends string>(...names: Name[]): Record<Name, true> {
  return Object.fromEntries(names.map((name) => [name, true])) as Record<Name, true>;
}

/** For an object whose names are not known beforehand. */
export function eachValue<Item>(shown: Shown<Item>) {
  return (record: Record<string, Item>): Record<string, Item> =>
    Object.fromEntries(Object.entries(record).map(([name, item]) => [name, show(item, shown)]));
}
