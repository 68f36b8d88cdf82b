/** `JSON.stringify` for reports: what a task's data may hold and JSON cannot is shown readably, not lost or refused. */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, readable, indent) ?? 'null';
}

function readable(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // A Buffer's own toJSON has already made `value` an array of numbers.
  const original = this[key];
  if (original instanceof Uint8Array) return { base64: Buffer.from(original).toString('base64') };
  if (value instanceof Map || value instanceof Set) return [...value];
  if (value instanceof Error) return { name: value.name, message: value.message };
  if (value instanceof RegExp || typeof value === 'bigint') return value.toString();
  return typeof value === 'number' && !Number.isFinite(value) ? String(value) : value;
}
