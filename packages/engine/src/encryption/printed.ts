import type { Cipher } from '@drover/core';
import { SHARED } from '../layout/constants.js';
import { openPieces, type Opener } from './text.js';

// Stored stdout or stderr is a row of pieces, each sealed or plain. Lua drops whole pieces, and the reader makes the cut.

/** A shorter piece is sealed again with what follows it, or a trickle of characters would take a hundred times its size. */
const FULL_PIECE = 2048;
/** The end of a sealed text is its tag, which tells it from any other. */
const MARK_LENGTH = 24;

/** A sealed piece, and the end of the stored one whose place it takes, if any. See runs/lua/printed.lua. */
export type PrintedPiece = [sealed: string, replaces: string | false];

/** Seals what one run prints to one stream. */
export class PrintSealer {
  private text = '';
  private mark = '';

  constructor(private readonly cipher: Cipher) {}

  /** Returns what to send in place of `unsent`, which is its last answer if that has not gone out yet. */
  add(more: string, unsent: PrintedPiece | undefined): PrintedPiece {
    const goesOn = unsent !== undefined || this.text.length < FULL_PIECE;
    const replaces = unsent ? unsent[1] : goesOn && this.text !== '' && this.mark;
    this.text = ((goesOn ? this.text : '') + more).slice(-SHARED.MAX_OUTPUT_BYTES);
    const sealed = this.cipher.seal(this.text);
    this.mark = sealed.slice(-MARK_LENGTH);
    return [sealed, replaces];
  }
}

/** For `d.stdout` and `d.stderr`. */
export function openPrinted(opener: Opener, stored: string): string {
  const bytes = Buffer.from(openPieces(opener, stored));
  let start = Math.max(0, bytes.length - SHARED.MAX_OUTPUT_BYTES);
  // The cut may have split a character.
  while (((bytes[start] ?? 0) & 0xc0) === 0x80) start++;
  return bytes.toString('utf8', start);
}
