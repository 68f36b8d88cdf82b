import type { LogLine } from '@drover/core';

// The time and the attempt stand before the text, in words, since other tools show a stored line as it is.

const STAMP = /^\[(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z) attempt (\d+)\] /;

export function stampLine(text: string, attempt: number): string {
  return `[${new Date().toISOString()} attempt ${attempt}] ${text}`;
}

export function readStamp(stored: string): LogLine {
  const [stamp, at = '', attempt] = STAMP.exec(stored) ?? [];
  return stamp ? { text: stored.slice(stamp.length), at: new Date(at), attempt: Number(attempt) } : { text: stored };
}
