import type { Readable } from 'node:stream';
import type { Exit } from '../launchers/launcher.js';
import type { NodeOptions } from '../launchers/subprocess.js';
import type { Stream } from '../types.js';

// What a pool and a relay say over a command's stdio: JSON, a line at a time.

export const PROGRAM = 'main.mjs';
export const BUNDLE = 'module.mjs';
export const TARBALL = 'package.tgz';

/** Base64 by file name. */
export type Files = Record<string, string>;

export interface LaunchOrder extends NodeOptions {
  /** A digest of the pushed files, under which they are kept. */
  version: string;
  form: 'bundle' | 'tarball' | 'present';
  /** The path within a tarball's package, or of a module that is present. */
  module: string;
  directory?: string;
}

export type ToRelay =
  | { type: 'welcome'; silenceTimeout: number }
  | { type: 'beat' }
  | { type: 'launch'; order: LaunchOrder; files?: Files }
  | { type: 'message'; message: object };

export type FromRelay =
  | { type: 'hello' | 'beat' | 'missing' | 'launched' }
  | { type: 'message'; message: object }
  | { type: 'output'; stream: Stream; text: string }
  | { type: 'closed'; exit: Exit };

/** Tells frames from whatever a login script prints. */
const MARK = '#drover ';
const MAX_LINE = 500_000_000;

export function toLine(frame: ToRelay | FromRelay): string {
  return `\n${MARK}${JSON.stringify(frame)}\n`;
}

export function readFrames<Frame>(input: Readable, onFrame: (frame: Frame) => void, onNoise: (text: string) => void) {
  let partial = '';
  input.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = chunk.split('\n');
    lines[0] = (partial.length < MAX_LINE ? partial : '') + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines) {
      const frame = line.startsWith(MARK) ? parse<Frame>(line, input) : undefined;
      if (frame) onFrame(frame);
      else if (line) onNoise(`${line}\n`);
    }
  });
}

function parse<Frame>(line: string, input: Readable): Frame | undefined {
  try {
    return JSON.parse(line.slice(MARK.length)) as Frame;
  } catch (cause) {
    // A frame has been lost, so nothing that follows can be trusted.
    input.destroy(new Error('something else wrote into the connection', { cause }));
    return undefined;
  }
}

const BEATS_PER_TIMEOUT = 5;

/**
 * Calls `beat` regularly, and `silent` once nothing has come in for `timeout`. It counts beats rather than time, so that
 * a pause of this process is not blamed on the other. Returns the function that stops it.
 */
export function keepInTouch(input: Readable, timeout: number, beat: () => void, silent: () => void): () => void {
  let unanswered = 0;
  input.on('data', () => (unanswered = 0));
  const timer = setInterval(() => (++unanswered > BEATS_PER_TIMEOUT ? silent() : beat()), timeout / BEATS_PER_TIMEOUT);
  return () => clearInterval(timer);
}
