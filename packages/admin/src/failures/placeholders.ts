export const PLACEHOLDERS = /<(?:value|address|time|path|id|n)>(?:,? ?<(?:value|address|time|path|id|n)>)*/g;

/** The same for patterns that differ only in the kinds of their placeholders: an id may happen to be all digits. */
export function shapeOf(pattern: string): string {
  return pattern.replace(PLACEHOLDERS, '<>');
}
