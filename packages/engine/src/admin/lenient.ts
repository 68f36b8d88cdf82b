export function toDate(millis: string | number | undefined): Date | undefined {
  return millis === undefined ? undefined : new Date(Number(millis));
}

export function parseJson<Value>(text: string | undefined): Value | undefined {
  return text ? attempt(() => (JSON.parse(text) as Value | null) ?? undefined) : undefined;
}

export function attempt<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
