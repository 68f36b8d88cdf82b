import { StringDecoder } from 'node:string_decoder';
import type { FromChild } from '../channel/protocol.js';
import { Tail } from '../channel/tail.js';
import type { Stream } from '../types.js';

export type Send = (message: FromChild, sent?: () => void) => void;
type Written = (error?: Error | null) => void;

const MAX_UNSENT = 128 * 1024;
const MESSAGE_OVERHEAD = 64;

/**
 * Sends what is printed to the pool, marked with the run that printed it. It goes at once, in case the process is about
 * to crash or hang. While the channel is behind, only the end of it is kept.
 */
export class Output {
  private unsent = 0;
  private readonly held = new Map<number | undefined, Record<Stream, Tail>>();

  constructor(
    private readonly send: Send,
    private readonly currentRun: () => number | undefined,
  ) {}

  intercept(stream: Stream): void {
    const decoder = new StringDecoder();
    process[stream].write = (chunk: string | Uint8Array, encoding?: BufferEncoding | Written, written?: Written) => {
      const bytes = typeof chunk === 'string' && typeof encoding === 'string' ? Buffer.from(chunk, encoding) : chunk;
      this.print(stream, decoder.write(bytes));
      const callback = typeof encoding === 'function' ? encoding : written;
      if (callback) process.nextTick(callback, null);
      return true;
    };
  }

  flush(run: number | undefined): void {
    const tails = this.held.get(run);
    if (!tails) return;
    this.held.delete(run);
    for (const stream of ['stdout', 'stderr'] as const) this.forward(run, stream, tails[stream].toString());
  }

  private print(stream: Stream, text: string): void {
    const run = this.currentRun();
    if (!this.held.has(run) && this.unsent + text.length <= MAX_UNSENT) return this.forward(run, stream, text);
    const tails = this.held.get(run) ?? { stdout: new Tail(), stderr: new Tail() };
    this.held.set(run, tails);
    tails[stream].add(text);
    if (this.unsent === 0) this.flush(run);
  }

  private forward(run: number | undefined, stream: Stream, text: string): void {
    if (text === '') return;
    this.unsent += text.length + MESSAGE_OVERHEAD;
    this.send({ type: 'output', run, stream, text }, () => {
      this.unsent -= text.length + MESSAGE_OVERHEAD;
      if (this.unsent === 0) for (const waiting of this.held.keys()) this.flush(waiting);
    });
  }
}
