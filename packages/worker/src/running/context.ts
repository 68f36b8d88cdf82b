import { clip, decode, encode, pause, Snooze, tracing } from '@drover/core';
import type { Abortable, Blobs, Checkpoint, Deps, Duration, Journal, Meta, Producer, RunContext } from '@drover/core';
import type { ActiveRun } from './run.js';

/** What the contexts of one worker share. */
export interface ContextServices {
  readonly producer: Producer;
  readonly deps: Deps;
  readonly maxDataSize: number;
  blobsFor(taskId: string): Blobs;
  suspend(run: ActiveRun, until: number | undefined, cancelling: boolean): Promise<boolean>;
}

const MAX_LOG_LINE = 4096;
const MAX_PROGRESS_SIZE = 64 * 1024;

const ignore = () => {};

/** The `ctx` of a handler. Its parts are getters, so that a task pays only for those that it uses. */
export class WorkerContext implements RunContext {
  readonly id: string;
  readonly task: string;
  readonly queue: string;
  readonly attempt: number;
  readonly maxAttempts: number;
  readonly meta: Meta;
  input: unknown;
  readonly #run: ActiveRun;
  readonly #services: ContextServices;
  #journal: Journal | undefined;

  /** Throws if the stored task cannot be decoded. */
  constructor(run: ActiveRun, services: ContextServices) {
    this.#run = run;
    this.#services = services;
    this.id = run.id;
    this.task = run.claim.name;
    this.queue = run.claim.shard.queue;
    this.attempt = run.attempt;
    this.maxAttempts = run.maxAttempts;
    this.meta = run.options.meta ? (decode(run.options.meta) as Meta) : {};
    this.input = decode(run.claim.data);
  }

  get scheduledFor(): Date {
    return new Date(this.#run.dueAt);
  }

  get signal(): AbortSignal {
    return this.#run.signal;
  }

  get abortable(): Abortable {
    return this.#run;
  }

  get producer(): Producer {
    return this.#services.producer;
  }

  get blobs(): Blobs {
    return this.#services.blobsFor(this.id);
  }

  get deps(): Deps {
    return this.#services.deps;
  }

  get progress(): RunContext['progress'] {
    return (value) =>
      this.#run.store.setProgress(this.#run.encode(value ?? null, 'progress', MAX_PROGRESS_SIZE)).catch(ignore);
  }

  get log(): RunContext['log'] {
    return (line: unknown) => this.#run.store.addLog(clip(String(line), MAX_LOG_LINE)).catch(ignore);
  }

  get capture(): RunContext['capture'] {
    return (stream, text) => void this.#run.store.addOutput(stream, text).catch(ignore);
  }

  get checkpoint(): Checkpoint {
    const { store } = this.#run;
    return {
      get: async <Value>() => decode(await store.readCheckpoint()) as Value | undefined,
      set: async (value) => store.setCheckpoint(encode(value, 'checkpoint', this.#services.maxDataSize)),
    };
  }

  get snooze(): RunContext['snooze'] {
    return snooze;
  }

  get ready(): RunContext['ready'] {
    return ignore;
  }

  get journal(): Journal {
    return (this.#journal ??= openJournal(this.#run, this.#services));
  }
}

function snooze(duration: Duration): never {
  throw new Snooze(duration);
}

function openJournal(run: ActiveRun, services: ContextServices): Journal {
  const now = () => run.shardState.now();
  const carrier = tracing()?.carrier();
  const journal = {
    version: run.claim.extras.version,
    crashes: run.claim.extras.lost ?? 0,
    maxDataSize: services.maxDataSize,
    now,
    load: async () => (run.claim.extras.version === undefined ? new Map() : run.store.readJournal()),
    async commit(change) {
      await run.store.commit(change, carrier);
      journal.version ??= change.version;
    },
    inbox: () => run.store.readInbox(),
    onMessage(listener) {
      const listeners = (run.messageListeners ??= new Set()).add(listener);
      return () => listeners.delete(listener);
    },
    suspend: (until, cancelling = false) => services.suspend(run, until, cancelling),
    async sleep(until, signal) {
      while (now() < until && !signal.aborted) await pause(until - now(), signal);
    },
  } satisfies Journal;
  return journal;
}
