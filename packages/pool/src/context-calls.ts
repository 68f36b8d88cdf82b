import { decode, DroverError, sinkOf, tracing } from '@drover/core';
import type { BlobMetadata, BlobOptions, BlobQuery, JournalChange, RunContext } from '@drover/core';
import type { Journal, Sink, TraceCarrier } from '@drover/core';
import type { Peer } from './peer.js';
import type { JournalState } from './protocol.js';

/** Whose context a call is for. */
export interface Caller {
  run: number;
  item: number;
  trace?: TraceCarrier;
}

interface Call {
  ctx: RunContext;
  peer: Peer;
  signal: () => AbortSignal;
}

/** What a process may ask of the context that its pool was given. */
const CONTEXT_CALLS = {
  progress: ({ ctx }: Call, value: string) => ctx.progress(decode(value)),
  log: ({ ctx }: Call, line: string) => ctx.log(line),
  'checkpoint.get': ({ ctx }: Call) => ctx.checkpoint.get(),
  'checkpoint.set': ({ ctx }: Call, value: string) => ctx.checkpoint.set(decode(value)),

  'producer.sink': ({ ctx, signal }: Call, method: keyof Sink, args: unknown[], hasSignal: boolean): unknown => {
    const sink = sinkOf(ctx.producer);
    return Reflect.apply(sink[method], sink, hasSignal ? [...args, signal()] : args);
  },

  'blobs.put': ({ ctx, peer }: Call, loan: number, options?: BlobOptions) =>
    ctx.blobs.put(peer.borrow<Uint8Array>(loan), options),
  'blobs.stream': async ({ ctx, peer }: Call, name: string, metadata?: BlobMetadata) =>
    peer.lend(await ctx.blobs.stream(name, metadata)),
  'blobs.info': ({ ctx }: Call, name: string, metadata?: BlobMetadata) => ctx.blobs.info(name, metadata),
  'blobs.list': ({ ctx }: Call, query?: BlobQuery) => ctx.blobs.list(query),
  'blobs.delete': ({ ctx }: Call, id: string) => ctx.blobs.delete(id),

  'journal.load': async ({ ctx, peer }: Call) =>
    peer.share([...(await ctx.journal.load())], ([key, value]) => key.length + value.length),
  'journal.inbox': async ({ ctx, peer }: Call) =>
    peer.share(await ctx.journal.inbox(), (message) => JSON.stringify(message).length),
  'journal.commit': ({ ctx }: Call, change: JournalChange) =>
    ctx.journal.commit(change).then(() => journalState(ctx.journal)),
  'journal.suspend': ({ ctx }: Call, until?: number, cancelling?: boolean) => ctx.journal.suspend(until, cancelling),
  'journal.sleep': ({ ctx, signal }: Call, until: number) =>
    ctx.journal.sleep(until, signal()).then(() => journalState(ctx.journal)),
};

export type ContextMethod = keyof typeof CONTEXT_CALLS;

/** The child's side of the table above. */
export type CallContext = <Method extends ContextMethod>(
  method: Method,
  args: Parameters<(typeof CONTEXT_CALLS)[Method]> extends [Call, ...infer Rest] ? Rest : never,
  signal?: AbortSignal,
) => Promise<Awaited<ReturnType<(typeof CONTEXT_CALLS)[Method]>>>;

export function answerContextCall(method: string, args: unknown[], call: Call, trace?: TraceCarrier): unknown {
  const perform = () => Reflect.apply(CONTEXT_CALLS[method as ContextMethod], undefined, [call, ...args]) as unknown;
  const tracer = tracing();
  return tracer ? tracer.resume(trace, perform) : perform();
}

export function runEnded(method: string): DroverError {
  return new DroverError('LEASE_LOST', `ctx.${method} was called after its run had ended. Await it in the handler.`);
}

export function journalState(journal: Journal): JournalState {
  return { version: journal.version, crashes: journal.crashes, maxDataSize: journal.maxDataSize, now: journal.now() };
}
