import { performance } from 'node:perf_hooks';
import { after, deferred, DroverError, pause, toMillis, type Duration } from '@drover/core';
import type { Grant, LeaseStore } from './lease-store.js';
import type { SingletonSettings } from './settings.js';

/** What a run holds while it is the only one. */
export interface Lease {
  /** Grows with every run of this name. Pass it to what you write to, and refuse lower ones there. */
  readonly fence: number;
  /** Its reason is a `DroverError`: `LEASE_LOST`, or `STOPPED` after `stop()`. */
  readonly signal: AbortSignal;
  /** Makes the lease last at least `ttl` from now. Rejects with `LEASE_LOST` once it is gone. */
  readonly touch: () => Promise<void>;
  /** Moves the expiry this much later. Rejects with `LEASE_LOST` once it is gone. */
  readonly extend: (duration: Duration) => Promise<void>;
}

/** How much faster a server's clock may run than ours. */
const CLOCK_DRIFT = 0.01;
/** The part of the ttl by which the signal comes early, which allows for a timer that fires late. */
const WARNING = 0.05;
const TOUCHES_PER_TTL = 3;
const RETRY_DELAY = 50;
/** How long a renewal waits out an outage before it says so. */
const PATIENCE = 5000;

/** The holder's side of a lease. It gives the lease up by its own clock, so it needs no word from Redis to do so. */
export class HeldLease {
  readonly lease: Lease;
  /** Set once the lease is lost, also if `stop()` aborted the signal before. */
  loss: DroverError | undefined;
  private readonly over = deferred();
  private readonly closing = new AbortController();
  private readonly aborter = new AbortController();
  /** On the clock of `performance.now()`: the expiry last asked for, the one confirmed, and when the signal aborts. */
  private expiry: number;
  private confirmedExpiry = 0;
  private safeUntil = 0;
  private outage: unknown;
  private cancelExpiry: (() => void) | undefined;

  constructor(
    private readonly store: LeaseStore,
    private readonly grant: Grant,
    private readonly terms: SingletonSettings,
    private readonly onLoss: (error: DroverError) => void,
  ) {
    this.expiry = grant.askedAt + terms.ttl;
    this.confirm(grant.askedAt, terms.ttl);
    this.lease = Object.freeze({
      fence: grant.fence,
      signal: this.aborter.signal,
      touch: () => this.touch(),
      extend: async (duration: Duration) => this.renew(this.expiry + toMillis(duration, 'The extension')),
    });
    if (terms.autoTouch) void this.keepTouching();
  }

  get isHeld(): boolean {
    return !this.closing.signal.aborted && performance.now() < this.safeUntil;
  }

  /** The signal aborts a little before the expiry. This is how much of that time is left, in which no other run may start. */
  get warningLeft(): number {
    const now = performance.now();
    // A timer can fire up to a millisecond early.
    return this.loss && now + 2 >= this.safeUntil ? Math.max(0, Math.ceil(this.confirmedExpiry - now)) : 0;
  }

  /** Resolves when the lease is lost or closed. */
  get ended(): Promise<void> {
    return this.over.promise;
  }

  /** Asks the run to end. The lease is kept meanwhile. */
  interrupt(): void {
    this.aborter.abort(new DroverError('STOPPED', `The singleton "${this.terms.name}" is stopping.`));
  }

  /** Stops watching and renewing. It does not release anything. */
  close(): void {
    this.cancelExpiry?.();
    this.closing.abort();
    this.over.resolve();
  }

  /** Notices an expiry whose timer has had no turn, because the event loop was blocked. */
  checkExpiry(): void {
    if (!this.isHeld) this.expire();
  }

  private touch(): Promise<void> {
    return this.renew(Math.max(this.expiry, performance.now() + this.terms.ttl));
  }

  private async keepTouching(): Promise<void> {
    const { signal } = this.closing;
    const { ttl, courier } = this.terms;
    while (!signal.aborted) {
      await pause(this.outage ? RETRY_DELAY : (courier?.every ?? ttl / TOUCHES_PER_TTL), signal, courier?.after);
      // A loss reaches the run through its signal, and an outage is tried again.
      await this.touch().catch(() => {});
    }
  }

  private async renew(expiry: number): Promise<void> {
    this.expiry = expiry;
    const giveUpAt = performance.now() + PATIENCE;
    for (;;) {
      this.assertHeld();
      const outage = await this.tryRenewal(expiry);
      this.checkExpiry();
      // A run may end without awaiting its last renewal, which is no loss.
      if (!outage && !this.loss) return;
      this.assertHeld();
      if (performance.now() > giveUpAt) throw outage;
      await pause(RETRY_DELAY, this.closing.signal);
    }
  }

  /** Returns the error if the servers did not answer. */
  private async tryRenewal(expiry: number): Promise<unknown> {
    const askedAt = performance.now();
    const duration = Math.max(1, Math.ceil(expiry - askedAt));
    try {
      const isOurs = await this.store.extend(this.grant.token, duration);
      this.outage = undefined;
      if (!isOurs) this.lose('Redis no longer has it');
      else if (!this.closing.signal.aborted) this.confirm(askedAt, duration);
    } catch (error) {
      this.outage = error;
    }
    return this.outage;
  }

  private confirm(askedAt: number, duration: number): void {
    const certain = askedAt + duration * (1 - CLOCK_DRIFT) - this.terms.ttl * WARNING;
    this.confirmedExpiry = Math.max(this.confirmedExpiry, askedAt + duration);
    this.safeUntil = Math.max(this.safeUntil, certain);
    this.cancelExpiry?.();
    this.cancelExpiry = after(this.safeUntil - performance.now(), () => this.expire());
  }

  private assertHeld(): void {
    this.checkExpiry();
    if (!this.closing.signal.aborted) return;
    throw this.loss ?? new DroverError('LEASE_LOST', `This run of the singleton "${this.terms.name}" is over.`);
  }

  private expire(): void {
    this.lose(this.outage ? 'Redis could not be reached to renew it' : 'it was not renewed within its ttl');
  }

  private lose(why: string): void {
    if (this.closing.signal.aborted) return;
    const message = `The singleton "${this.terms.name}" lost its lease: ${why}. Stop the work; another run may begin.`;
    this.loss = new DroverError('LEASE_LOST', message, { cause: this.outage });
    this.close();
    this.aborter.abort(this.loss);
    this.onLoss(this.loss);
  }
}
