import { decode, type Cipher, type ErrorRecord, type InboxContent } from '@drover/core';
import type { JournalChange, RunFailure, TraceEntry } from '@drover/core';
import { openErrorIn, sealErrorIn } from './errors.js';
import { openEnd } from './tasks.js';
import { openPieces, sealText, type Opener } from './text.js';

// A journal's entry is sealed whole, unless Lua reads it. Then only the user's part of it is.

/** A mark and two counts. */
const WITHOUT_DATA = new Set(['changed', 'signals', 'undos']);
/** pathOfUndo() in runs/lua/stopped-run.lua finds the path in this as it does in a plain entry. */
const SEALED_UNDO = /^\{"path":".*?","contents":(\{"\$drover":.*)\}$/s;

/** Of the entry `run`. */
interface Header {
  cancelled?: string;
}

export function sealChange(cipher: Cipher, change: JournalChange): JournalChange {
  const { set, calls, trace, attention } = change;
  const sealTraced = (entry: TraceEntry) => sealErrorIn(cipher, entry);
  return {
    ...change,
    set: set?.map(([key, text]) => [key, sealEntry(cipher, key, text)]),
    calls: calls?.map((call) => ({
      ...call,
      input: cipher.seal(call.input),
      meta: call.meta && cipher.seal(call.meta),
    })),
    trace: trace?.map((json) => (json.includes('"error":') ? inJson(json, sealTraced) : json)),
    attention: attention?.map((line) => sealText(cipher, line)),
  };
}

function sealEntry(cipher: Cipher, key: string, text: string): string {
  if (key === 'run') return mapHeader(text, (reason) => sealText(cipher, reason));
  if (key === 'failure') return mapFailure(text, (entry) => sealErrorIn(cipher, entry));
  if (!cipher.sealsWith || WITHOUT_DATA.has(key)) return text;
  if (!key.startsWith('undo:')) return cipher.seal(text);
  return `{"path":${JSON.stringify((decode(text) as { path: string }).path)},"contents":${cipher.seal(text)}}`;
}

/** `key` is without the field's `j:`. */
export function openEntry(opener: Opener, key: string, text: string): string {
  if (key === 'run') return mapHeader(text, (reason) => openPieces(opener, reason));
  if (key === 'failure') return mapFailure(text, (entry) => openErrorIn(opener, entry));
  return opener.open((key.startsWith('undo:') && SEALED_UNDO.exec(text)?.[1]) || text);
}

export function sealMessage(cipher: Cipher, message: InboxContent): InboxContent {
  // A child's end comes from Redis, as it was stored.
  return message.type === 'signal' ? { ...message, value: cipher.seal(message.value) } : message;
}

export function openMessage(opener: Opener, message: InboxContent): InboxContent {
  if (message.type === 'signal') return { ...message, value: opener.open(message.value) };
  return message.type === 'child' ? openEnd<typeof message & { error?: ErrorRecord }>(opener, message) : message;
}

function mapHeader(json: string, change: (reason: string) => string): string {
  if (!json.includes('"cancelled":')) return json;
  return inJson<Header>(json, (header) => ({ ...header, cancelled: header.cancelled && change(header.cancelled) }));
}

function mapFailure(json: string, change: (entry: TraceEntry) => TraceEntry): string {
  return inJson<RunFailure>(json, ({ at, undo, ...rest }) => ({
    at: at && change(at),
    undo: undo && change(undo),
    ...rest,
  }));
}

function inJson<Value>(json: string, change: (value: Value) => Value): string {
  return JSON.stringify(change(JSON.parse(json) as Value));
}
