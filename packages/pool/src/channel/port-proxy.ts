import { DroverError, sinkOf, storeOf, tracing } from '@drover/core';
import type { Hold, Journal, JournalChange, RunPort, TraceCarrier } from '@drover/core';
import type { Peer } from './peer.js';
import type { JournalState } from './protocol.js';

/** The first argument of each call that a process makes: whose port it is for, and which part of that. */
export interface Caller {
  run: number;
  item: number;
  part: Part;
  trace?: TraceCarrier;
  /** Whether the method's last argument was an AbortSignal, which does not travel with the others. */
  hasSignal: boolean;
}

const sizeOfEntry = ([key, value]: [string, string]) => key.length + value.length;

/**
 * The parts of a port that a process may call. One whose methods take and return plain data crosses as it is. The
 * journal and a run's data have lists of any length, which `Peer` shares in parts.
 */
const PARTS = {
  storage: (port: RunPort) => port.storage,
  sink: (port: RunPort) => sinkOf(port.producer),
  runData: (port: RunPort, peer: Peer) => ({
    async read(id: string) {
      const found = await sinkOf(port.producer).readData(id);
      const texts = peer.share(found?.stored?.texts ?? [], (text) => text.length);
      return found && { ...found, stored: found.stored && { ...found.stored, texts } };
    },
  }),
  blobs: (port: RunPort) => storeOf(port.blobs),
  journal: ({ journal }: RunPort, peer: Peer) => ({
    load: async () => peer.share([...(await journal.load())], sizeOfEntry),
    read: async (keys: string[]) => peer.share([...(await journal.read(keys))], sizeOfEntry),
    inbox: async () => peer.share(await journal.inbox(), (message) => JSON.stringify(message).length),
    commit: (change: JournalChange) => journal.commit(change).then(() => journalState(journal)),
    hold: (hold: Hold) => journal.hold(hold),
    suspend: (until?: number, cancelling?: boolean) => journal.suspend(until, cancelling),
    sleep: (until: number, signal: AbortSignal) => journal.sleep(until, signal).then(() => journalState(journal)),
  }),
};

export type Part = keyof typeof PARTS;

/** A part as the process sees it. */
export type Proxied<Name extends Part> = ReturnType<(typeof PARTS)[Name]>;

/** The process's side: each method of the result is called on that part in the pool. */
export function proxyOf<Name extends Part>(
  peer: Peer,
  part: Name,
  { run, item, trace }: Omit<Caller, 'part' | 'hasSignal'>,
) {
  function call(method: string, ...args: unknown[]) {
    const signal = args.at(-1) instanceof AbortSignal ? (args.pop() as AbortSignal) : undefined;
    const caller: Caller = { run, item, part, trace: trace && (tracing()?.carrier() ?? trace), hasSignal: !!signal };
    return peer.call(method, [caller, ...args], signal);
  }
  return new Proxy({}, { get: (_, method: string) => call.bind(undefined, method) }) as Proxied<Name>;
}

/** The pool's side. Without a `port`, the run has ended. */
export function answer(
  port: RunPort | undefined,
  peer: Peer,
  caller: Caller,
  method: string,
  args: unknown[],
): unknown {
  if (!port) throw new DroverError('LEASE_LOST', 'ctx was used after its run had ended. Await it in the handler.');
  const perform = (): unknown => {
    const part = PARTS[caller.part](port, peer);
    return Reflect.apply(Reflect.get(part, method) as () => unknown, part, args);
  };
  const tracer = tracing();
  return tracer ? tracer.resume(caller.trace, perform) : perform();
}

export function journalState(journal: Journal): JournalState {
  const { version, crashes, turn, enqueuedAt } = journal;
  return { version, crashes, turn, enqueuedAt, now: journal.now() };
}
