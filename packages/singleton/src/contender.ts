import { backoffDelay, defuse, Emitter, inCleanContext, isUnanswered, lifecycle, messageOf } from '@drover/core';
import { pause, peek, settlesWithin } from '@drover/core';
import type { DroverError, Listenable, Service, Startup } from '@drover/core';
import type { Connection } from '@drover/redis';
import { LeaseStore, type Grant } from './lease-store.js';
import { HeldLease } from './lease.js';
import { singletonMetrics } from './metrics.js';
import type { SingletonSettings } from './settings.js';

/** `waiting` is contention or the rest between runs; `unreachable` is an outage. */
export type SingletonState = 'stopped' | 'waiting' | 'running' | 'paused' | 'unreachable';

export interface SingletonEvents {
  'run:started': { fence: number };
  'run:completed': { fence: number };
  'run:failed': { fence: number; error: unknown };
  'lease:lost': { fence: number; error: DroverError };
  /** Once for each outage that keeps this process from trying. */
  'redis:unreachable': { error: Error };
}

export interface Singleton extends Service, Listenable<SingletonEvents> {
  readonly name: string;
  readonly state: SingletonState;
}

/** `givenBack` resolves after the run, once Redis has been told that it is over. */
export type ContenderRun = (held: HeldLease, givenBack: Promise<unknown>) => unknown;

/** How long `stop()` waits for Redis to take a lease back. */
const RELEASE_GRACE = 500;
/** Contenders that split the servers between them try again soon, at random. */
const AFTER_COLLISION = { delay: 20, factor: 2, jitter: 0.9 };

/** One process's part in a singleton: wait, win the lease, run, start the rest, and again. */
export class Contender extends Emitter<SingletonEvents> implements Singleton {
  readonly name: string;
  state: SingletonState = 'stopped';
  private readonly service = lifecycle((startup) => this.startUp(startup));
  private loop: Promise<void> = Promise.resolve();
  /** From asking for the lease until it is given back. */
  private turn: Promise<unknown> = Promise.resolve();
  private current: { held: HeldLease; ended: Promise<unknown> } | undefined;
  private metrics: ReturnType<typeof singletonMetrics> | undefined;
  private failures = 0;
  private collisions = 0;
  /** Aborts the rest that follows the current look at the lease. */
  private rest = new AbortController();

  /** `connect` gives the servers at each start, and defers closing them if they are not borrowed. */
  constructor(
    private readonly settings: SingletonSettings,
    private readonly connect: (startup: Startup) => Promise<readonly Connection[]> | readonly Connection[],
    private readonly run: ContenderRun,
  ) {
    super(settings.logger);
    this.name = settings.name;
  }

  start(): Promise<void> {
    return this.service.start();
  }

  stop(): Promise<void> {
    this.current?.held.interrupt();
    return this.service.stop();
  }

  /** The lease may have come free. */
  lookNow(): void {
    this.rest.abort();
  }

  private async startUp(startup: Startup): Promise<void> {
    const { namespace, name, ttl, registry, courier, hasLockServers } = this.settings;
    const store = new LeaseStore(await this.connect(startup), namespace, name, ttl, courier, hasLockServers);
    this.metrics = registry && singletonMetrics(registry, name, () => this.current?.held.isHeld ?? false);
    this.state = 'waiting';
    // A run that outlived an earlier stop() still counts: this process never overlaps itself.
    this.loop = this.loop.then(() => this.contend(store, startup.stopping));
    startup.defer(() => this.shutDown());
  }

  private async shutDown(): Promise<void> {
    const { current, settings } = this;
    if (!current || (await settlesWithin(current.ended, settings.shutdownTimeout))) {
      await settlesWithin(this.turn, RELEASE_GRACE);
    } else {
      current.held.close();
      settings.logger.warn({ singleton: this.name }, 'a run outlasted shutdownTimeout; its lease is left to expire');
    }
    this.metrics?.close();
    this.state = 'stopped';
  }

  private async contend(store: LeaseStore, stopping: AbortSignal): Promise<void> {
    const { ping, courier } = this.settings;
    stopping.addEventListener('abort', () => this.lookNow());
    await store.connect();
    while (!stopping.aborted) {
      if (this.rest.signal.aborted) this.rest = new AbortController();
      let wait = ping;
      try {
        const untilFree = await store.timeUntilFree();
        if (stopping.aborted) return;
        if (untilFree > 0) {
          this.state = 'waiting';
          this.collisions = 0;
          wait = Math.min(courier?.every ?? ping, untilFree);
        } else {
          wait = await (this.turn = this.takeTurn(store, stopping));
        }
      } catch (error) {
        if (!stopping.aborted) this.reportOutage(error as Error);
      }
      if (wait > 0) await pause(wait, this.rest.signal, courier?.after);
    }
  }

  /** Returns how long to stand back. */
  private async takeTurn(store: LeaseStore, stopping: AbortSignal): Promise<number> {
    const { ping, interval, backoff } = this.settings;
    const grant = await store.acquire();
    if (stopping.aborted) {
      if (typeof grant !== 'string') await store.release(grant.token);
      return 0;
    }
    this.state = grant === 'paused' ? 'paused' : 'waiting';
    if (grant === 'paused') return ping;
    if (grant === 'taken') return backoffDelay({ ...AFTER_COLLISION, max: ping }, ++this.collisions);
    this.collisions = 0;

    const held = new HeldLease(store, grant, this.settings, (error) => this.reportLoss(grant, error));
    if (!held.isHeld) {
      held.close();
      await store.release(grant.token);
      this.settings.logger.warn({ singleton: this.name }, 'winning the lease took longer than its ttl; trying again');
      return ping;
    }

    this.state = 'running';
    // Deferred, so that a run which calls stop() at once finds itself recorded.
    const ended = Promise.resolve().then(() => this.runUnder(held));
    this.current = { held, ended };
    const failure = await ended;
    this.current = undefined;
    if (!stopping.aborted) this.state = 'waiting';
    if (!stopping.aborted && held.loss?.cause) this.reportOutage(held.loss.cause as Error);

    this.failures = failure === undefined ? 0 : this.failures + 1;
    const standBack = failure === undefined ? 0 : backoffDelay(backoff, this.failures);
    return store.finish(grant, interval + held.warningLeft, this.settings.cipher, failure ?? held.loss?.message).then(
      () => standBack,
      // Redis does not know of the rest, but this process can still keep it.
      () => Math.max(standBack, interval),
    );
  }

  /** Returns the message of what the run threw. */
  private async runUnder(held: HeldLease): Promise<string | undefined> {
    const { fence, signal } = held.lease;
    try {
      this.emit('run:started', { fence });
      await inCleanContext(() => this.run(held, this.turn));
      held.checkExpiry();
      this.metrics?.ran('completed');
      this.emit('run:completed', { fence });
      return undefined;
    } catch (thrown) {
      const error = defuse(thrown);
      held.checkExpiry();
      // Throwing the signal's reason, or Node's AbortError around it, is how a run obeys the signal.
      const obeyed = signal.aborted && [error, peek(error, 'cause')].includes(signal.reason);
      if (obeyed) return undefined;
      this.settings.logger.error({ err: error, singleton: this.name, fence }, 'a singleton run failed');
      this.metrics?.ran('failed');
      this.emit('run:failed', { fence, error });
      return messageOf(error);
    } finally {
      held.close();
    }
  }

  private reportLoss({ fence }: Grant, error: DroverError): void {
    this.settings.logger.warn({ err: error, singleton: this.name, fence }, 'a singleton lost its lease');
    this.metrics?.lost();
    this.emit('lease:lost', { fence, error });
  }

  private reportOutage(error: Error): void {
    if (this.state === 'unreachable') return;
    this.state = 'unreachable';
    // The connection has logged an outage already, but not a refusal such as that of an ACL.
    if (!isUnanswered(error)) {
      this.settings.logger.error({ err: error, singleton: this.name }, 'could not ask for a lease');
    }
    this.emit('redis:unreachable', { error });
  }
}
