import { decode, fromErrorRecord, messageOf, producerOver, queueName, Snooze, supersedes, tracing } from '@drover/core';
import type { Abortable, Sink } from '@drover/core';
import type { Blobs, Checkpoint, Deps, Duration, HandlerSettings, Meta, Producer, RunContext } from '@drover/core';
import type { CallContext, Caller } from '../context-calls.js';
import type { Peer } from '../peer.js';
import { pack, type RunItem, type RunMessage } from '../protocol.js';
import { relayBlobs } from './blobs.js';
import { RelayedJournal } from './journal.js';
import type { Send } from './output.js';

export interface ContextHost {
  readonly deps: Deps;
  readonly peer: Peer;
  readonly send: Send;
}

/** A task's `ctx` inside a process. What few tasks use is made on first use. */
export class ChildContext implements RunContext {
  readonly id: string;
  readonly task: string;
  readonly queue: string;
  input: unknown;
  readonly meta: Meta;
  readonly attempt: number;
  readonly maxAttempts: number;
  readonly scheduledFor: Date;
  readonly deps: Deps;

  readonly #host: ContextHost;
  readonly #message: RunMessage;
  readonly #item: number;
  readonly #controller = new AbortController();
  #abortReason: Error | undefined;
  #abortListeners: Set<() => void> | undefined;
  #watches = 0;
  #journal: RelayedJournal | undefined;
  #producer: Producer | undefined;

  constructor(host: ContextHost, settings: HandlerSettings, message: RunMessage, item: RunItem, index: number) {
    this.#host = host;
    this.#message = message;
    this.#item = index;
    this.id = item.id;
    this.task = settings.name;
    this.queue = queueName(settings.queue);
    this.input = decode(item.input);
    this.meta = decode(item.meta) as Meta;
    this.attempt = item.attempt;
    this.maxAttempts = item.maxAttempts;
    this.scheduledFor = new Date(item.scheduledFor);
    this.deps = host.deps;
    if (item.aborted) this.abort(fromErrorRecord(item.aborted));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get abortable(): Abortable {
    const reason = () => this.#abortReason;
    const listeners = (this.#abortListeners ??= new Set());
    return {
      get abortReason() {
        return reason();
      },
      onAbort: (listener) => (listeners.add(listener), () => listeners.delete(listener)),
    };
  }

  get checkpoint(): Checkpoint {
    return {
      get: <Value>() => this.#call('checkpoint.get', []) as Promise<Value | undefined>,
      set: async (value) => this.#call('checkpoint.set', [pack(value, 'checkpoint')]),
    };
  }

  get producer(): Producer {
    const relay =
      (method: keyof Sink) =>
      (...args: unknown[]) => {
        const signal = args.at(-1) instanceof AbortSignal ? (args.pop() as AbortSignal) : undefined;
        return this.#call('producer.sink', [method, args, signal !== undefined], signal);
      };
    return (this.#producer ??= producerOver(new Proxy({} as Sink, { get: (_, name) => relay(name as keyof Sink) }), {
      maxDataSize: Infinity,
    }));
  }

  get blobs(): Blobs {
    return relayBlobs(this.#call, this.#host.peer);
  }

  get journal(): RelayedJournal {
    return (this.#journal ??= new RelayedJournal(this.#call, this.#host.peer, this.#message.journal));
  }

  readonly progress = (value: unknown): Promise<void> =>
    this.#call('progress', [pack(value, 'progress')]).catch((error: unknown) =>
      this.log(`The progress was not stored: ${messageOf(error)}`),
    );

  readonly log = (line: string): Promise<void> => this.#call('log', [String(line)]).catch(() => {});

  readonly snooze = (duration: Duration): never => {
    throw new Snooze(duration);
  };

  readonly ready = (): void => this.#host.send({ type: 'free', run: this.#message.run });

  readonly watch = (timeout: number): (() => void) => {
    const message = { type: 'watch', run: this.#message.run, watch: ++this.#watches } as const;
    this.#host.send({ ...message, timeout });
    return () => this.#host.send(message);
  };

  readonly capture: RunContext['capture'] = (stream, text) => void process[stream].write(text);

  abort(reason: Error): void {
    if (this.#abortReason && !supersedes(reason, this.#abortReason)) return;
    this.#abortReason = reason;
    this.#controller.abort(reason);
    this.#abortListeners?.forEach((listener) => listener());
  }

  readonly #call = ((method: string, args: unknown[], signal?: AbortSignal) => {
    const { run, trace } = this.#message;
    const caller: Caller = { run, item: this.#item, trace: trace && (tracing()?.carrier() ?? trace) };
    return this.#host.peer.call(method, [caller, ...args], signal);
  }) as CallContext;
}
