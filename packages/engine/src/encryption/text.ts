import { hasCode, isSealed, SEALED_START } from '@drover/core';

/** A `Cipher`, which throws `NO_SECRET` or `DAMAGED`, or a reader's own, which may put a word in place of such a text. */
export interface Opener {
  /** Plain text is returned as it is. */
  open(text: string): string;
}

/** Any character passes for base64 here, so that a changed one is found to be damage, and is not shown as text. */
const SEALED = new RegExp(`${SEALED_START.replace(/[{$]/g, '\\$&')}[^"]*"}`, 'g');

/** For a text that Lua may have joined from plain and sealed pieces. What a piece holds is not opened again. */
export function openPieces(opener: Opener, text: string): string {
  if (!text.includes(SEALED_START)) return text;
  if (isSealed(text) && !text.endsWith('"}') && text.search(SEALED) !== 0) return opener.open(text);
  return text.replace(SEALED, (piece) => opener.open(piece));
}

/** For work that must go on without what is damaged. `NO_SECRET` still throws, since another process can do it whole. */
export function unlessDamaged<Value>(open: () => Value): Value | undefined {
  try {
    return open();
  } catch (error) {
    if (hasCode(error, 'DAMAGED')) return undefined;
    throw error;
  }
}
