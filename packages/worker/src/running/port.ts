import { decode, pause, RunContext, tracing } from '@drover/core';
import type { Blobs, Deps, Journal, Meta, Producer, RunFacts, RunPort, RunStorage } from '@drover/core';
import type { Engine } from '@drover/engine';
import { createBlobs } from '@drover/engine/blobs';
import type { ActiveRun } from './active-run.js';
import type { ActiveRuns } from './active-runs.js';
import type { Holds } from './holds.js';

/** What the contexts of one worker share. */
export interface ContextServices {
  readonly engine: Engine;
  readonly activeRuns: Pick<ActiveRuns, 'suspend'>;
  readonly holds: Holds;
  readonly producer: Producer;
  /** Set once `setup` has returned. */
  deps: Deps;
  readonly maxDataSize: number;
}

/** Throws if the stored task cannot be decoded. An input that the claim left out is there after `storage.readInput`. */
export function openContext(run: ActiveRun, services: ContextServices): RunContext {
  const { cipher } = services.engine;
  const meta = run.claim.options.meta ? (decode(cipher.open(run.claim.options.meta)) as Meta) : {};
  const port = new RedisPort(run, services);
  if (run.claim.extras.inputSize === undefined) return new RunContext(port, decode(cipher.open(run.claim.data)), meta);
  return RunContext.deferringInput(port, () => run.store.largeInput ?? '', meta);
}

/** What a task's `ctx` stands on in a worker. Its parts are made at first use. */
class RedisPort implements RunPort {
  readonly facts: RunFacts;
  readonly #run: ActiveRun;
  readonly #services: ContextServices;
  #journal: Journal | undefined;

  constructor(run: ActiveRun, services: ContextServices) {
    const { id, claim, attempt, maxAttempts } = run;
    const { maxDataSize } = services;
    this.facts = {
      id,
      task: claim.name,
      queue: claim.shard.queue,
      attempt,
      maxAttempts,
      dueAt: claim.scheduledFor,
      maxDataSize,
      wantsJson: claim.options.wantsJson,
    };
    this.#run = run;
    this.#services = services;
  }

  get abortable(): ActiveRun {
    return this.#run;
  }

  get storage(): RunStorage {
    return this.#run.store;
  }

  get journal(): Journal {
    return (this.#journal ??= openJournal(this.#run, this.#services));
  }

  get producer(): Producer {
    return this.#services.producer;
  }

  get blobs(): Blobs {
    return createBlobs(this.#services.engine, { taskId: this.facts.id });
  }

  get deps(): Deps {
    return this.#services.deps;
  }
}

function openJournal(run: ActiveRun, services: ContextServices): Journal {
  const now = () => run.shardState.now();
  const carrier = tracing()?.carrier();
  const journal = {
    version: run.claim.extras.version,
    crashes: run.claim.extras.lost ?? 0,
    enqueuedAt: run.claim.enqueuedAt,
    turn: run.claim.started,
    now,
    load: async () => (run.claim.extras.version === undefined ? new Map() : run.store.readJournal()),
    read: (keys) => run.store.readEntries(keys),
    async commit(change) {
      const begins = change.version !== undefined;
      await run.store.commit(change, carrier, begins ? run.storedStart : undefined);
      if (begins) run.beganAt = undefined;
      if (change.set?.length) run.hasAdvanced = true;
      journal.version ??= change.version;
    },
    inbox: () => run.store.readInbox(),
    onMessage(listener) {
      const listeners = (run.messageListeners ??= new Set()).add(listener);
      return () => listeners.delete(listener);
    },
    hold: (hold) => services.holds.place(run, hold),
    suspend(until, cancelling = false) {
      run.store.keepInput();
      return services.activeRuns.suspend(run, until, cancelling);
    },
    async sleep(until, signal) {
      while (now() < until && !signal.aborted) await pause(until - now(), signal);
    },
  } satisfies Journal;
  return journal;
}
