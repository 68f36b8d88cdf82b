import { hasCode, isSealed, SEALED_START, type Cipher } from '@drover/core';

/** A `Cipher`, which throws `NO_SECRET` or `DAMAGED`, or a reader's own, which may put a word in place of such a text. */
export interface Opener {
  /** Plain text is returned as it is. */
  open(text: string): string;
}

const [BEFORE_COMMA, AFTER_COMMA] = SEALED_START.replace(/[{$]/g, '\\$&').split(',');
/** The start of a sealed text, with any number of spaces after its comma. */
const LOOKALIKE = new RegExp(`${BEFORE_COMMA}, *${AFTER_COMMA}`, 'g');
/** A sealed text, or the start of an escaped lookalike. Any character passes for base64, so a changed one is damage. */
const PIECE = new RegExp(`${BEFORE_COMMA},(?:${AFTER_COMMA}.*?(?:"}|$)| +${AFTER_COMMA})`, 'gs');

/** For free text, such as a message or a log line. Where it stays plain, a space keeps it from passing for sealed. */
export function sealText(cipher: Cipher, text: string): string {
  return cipher.sealsWith ? cipher.seal(text) : text.replace(LOOKALIKE, (start) => start.replace(',', ', '));
}

/** For text from `sealText`, which Lua may have joined to more. What a piece holds is not opened again. */
export function openPieces(opener: Opener, text: string): string {
  return text.replace(PIECE, (piece) => (isSealed(piece) ? opener.open(piece) : piece.replace(', ', ',')));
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
