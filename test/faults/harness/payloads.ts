import { createHash } from 'node:crypto';

/** Leaves room within 8 MiB for the rest of the input or result. */
export const LARGEST = 8 * 2 ** 20 - 100;
/** Characters of two, three and four bytes, and two that JSON escapes. */
const AWKWARD = 'é€😀"\n';

/** About `size` bytes that belong to one task's input or result, and in which no stretch comes twice. */
export function payloadOf(n: number, side: 'input' | 'result', size: number): string {
  const bytes = createHash('shake128', { outputLength: Math.floor(size * 0.75) }).update(`${n} ${side}`);
  return size === 0 ? '' : AWKWARD + bytes.digest('base64url');
}
