const QUOTED = /^(?:"(.*)"|'(.*)'|[“„](.*)[”“]|‘(.*)’)$/s;

/** A path or a value as a person types it in a search: bare, or in quotes as JSON shows it. */
export function unquote(typed: string): string {
  const inner = QUOTED.exec(typed)?.slice(1).join('');
  if (inner === undefined) return typed;
  try {
    return JSON.parse(typed) as string;
  } catch {
    return inner;
  }
}
