import { createReadStream, openSync, readdirSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { FanOutEvent } from './fan-outs.js';
import type { Kind } from './kinds.js';
import type { Watched } from './output.js';

/** What a process says that it did. `n` numbers a task, and `run` a call of a handler within its process. */
export type Entry =
  | [type: 'acknowledged' | 'resent' | 'refused', n: number, kind: Kind, sentAt: number]
  | [type: 'dequeued', n: number, outcome: string]
  | [type: 'started', n: number, run: number, attempt: number]
  | [type: 'blocking', n: number, run: number]
  | [type: 'ended', n: number, run: number]
  | [type: 'recorded', n: number, run: number]
  | [type: 'granted', n: number, run: number, redisTime: number]
  | [type: 'held', n: number, run: number, from: number, until: number]
  | [type: 'awaited', n: number, outcome: string]
  | [type: 'watched', n: number, watched: Watched]
  | [type: 'damaged', n: number, what: 'input' | 'result']
  | [type: 'effect', n: number, step: string, ticket: string]
  | [type: 'function', n: number]
  | [type: 'fan-out', n: number, event: FanOutEvent]
  | [type: 'slot', slot: number, id: string];

export type Ledger = ReturnType<typeof openLedger>;
export type Note = (...entry: Entry) => void;

export interface Line {
  process: string;
  at: number;
  entry: Entry;
}

/** Milliseconds on the one clock that all processes share and that no fault sets. */
export const now = () => Number(process.hrtime.bigint() / 1000n) / 1000;

/** A file for each process, outside Redis. `note` is written before it returns, so a SIGKILL cannot lose it. */
export function openLedger(folder: string, name: string) {
  const file = openSync(join(folder, name), 'a');
  let unwritten = '';
  const flush = () => {
    if (unwritten) writeSync(file, unwritten);
    unwritten = '';
  };
  const add = (entry: Entry) => (unwritten += `${JSON.stringify([now(), entry])}\n`);
  process.on('exit', flush);
  return {
    note: (...entry: Entry) => (add(entry), flush()),
    /** For what the checker can do without. */
    noteSoon: (...entry: Entry) => {
      if (!unwritten) setImmediate(flush);
      add(entry);
    },
  };
}

export async function* readLedger(folder: string): AsyncGenerator<Line> {
  for (const process of readdirSync(folder)) {
    for await (const text of createInterface(createReadStream(join(folder, process)))) {
      // A kill can cut the last line short.
      if (!text.endsWith(']]')) continue;
      const [at, entry] = JSON.parse(text) as [number, Entry];
      yield { process, at, entry };
    }
  }
}
