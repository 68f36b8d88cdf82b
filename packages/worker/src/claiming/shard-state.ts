import { performance } from 'node:perf_hooks';
import { after, type DroverError } from '@drover/core';
import type { Applied, ExchangeReply, RunWriter, Settlement, Shard, ShardExchange } from '@drover/engine';
import type { QueueHandlers } from './queue-handlers.js';

/** What a worker takes to be waiting in a shard. */
export type ShardWork =
  /** There may be ready tasks, so it claims. */
  | 'ready'
  /** There are ready tasks, but each needs a slot or a pool's process that is not free. */
  | 'blocked'
  /** Nothing can be claimed, so it listens for the shard's marker. */
  | 'empty'
  /** A reload took the queue away. It claims nothing more, but still sends outcomes. */
  | 'retired';

export interface PendingSettlement extends Settlement {
  onApplied(applied: Applied): void;
  /** In place of `onApplied`, if Redis can never take it. */
  onTooLarge?(error: DroverError): void;
}

/** A blocked shard is not listened to, so this is how soon the worker sees a new task that does fit. */
const BLOCKED_RECHECK = 250;
/** A worker that has put back a task it does not know wakes a little late, so that one which knows it gets there first. */
const DEFERENCE = { delay: 50, lasts: 5000 };

/** What this worker knows of one shard: whether it has work, and which outcomes and calls are on their way to it. */
export class ShardState {
  readonly shard: Shard;
  /** Outcomes that wait for a call, oldest first. */
  readonly unsent: PendingSettlement[] = [];
  #handlers: QueueHandlers;
  #work: ShardWork = 'ready';
  /** Counts news of work, so that the reply to a call that was sent before the news cannot erase it. */
  #news = 0;
  #calls = 0;
  #claimingCalls = 0;
  #stalledCalls = 0;
  #recalls = 0;
  #sawSetAside = false;
  #isReadyOnlyForPermits = false;
  #repliedAt = 0;
  /** Redis's time less `performance.now()`. */
  #clockOffset = 0;
  /** Until then, on the clock of `performance.now`, it lets other workers go first. */
  #defersUntil = 0;
  #alarm: { at: number; cancel: () => void } | undefined;
  #onChange = () => {};

  constructor(
    handlers: QueueHandlers,
    readonly exchange: ShardExchange,
    readonly writer: RunWriter,
  ) {
    this.#handlers = handlers;
    this.shard = exchange.shard;
  }

  get handlers(): QueueHandlers {
    return this.#handlers;
  }

  get work(): ShardWork {
    return this.#work;
  }

  get callsInFlight(): number {
    return this.#calls;
  }

  /** Whether a call in flight may bring tasks. */
  get isClaiming(): boolean {
    return this.#claimingCalls > 0;
  }

  /** Whether a call has had no answer for a while. */
  get isStalled(): boolean {
    return this.#stalledCalls > 0;
  }

  /** Whether prefetched tasks are on their way back to it. A claim now would overtake them. */
  get isRecalling(): boolean {
    return this.#recalls > 0;
  }

  /** Whether its last call met tasks that took no slot: they came without their keys, or went to wait for a permit. */
  get sawSetAside(): boolean {
    return this.#sawSetAside;
  }

  /** Redis's time at the last reply. */
  get repliedAt(): number {
    return this.#repliedAt;
  }

  /** Redis's time, as near as this worker can tell. */
  now(): number {
    return Math.floor(this.#clockOffset + performance.now());
  }

  /** Calls `onChange` now, and whenever `work` or `isStalled` has changed. */
  watch(onChange: () => void): void {
    this.#onChange = onChange;
    onChange();
  }

  serve(handlers: QueueHandlers): void {
    this.retire();
    this.#handlers = handlers;
    this.#isReadyOnlyForPermits = false;
    this.exchange.hasLimits = handlers.limited !== undefined;
    this.#become('ready');
  }

  retire(): void {
    this.#become('retired');
  }

  /** Whether it was empty at its last reply, and the only news since is that its lines may get permits. */
  get isReadyOnlyForPermits(): boolean {
    return this.#isReadyOnlyForPermits;
  }

  heardOfPermits(): void {
    const wasEmpty = this.#work === 'empty' || this.#isReadyOnlyForPermits;
    this.heardOfWork();
    this.#isReadyOnlyForPermits = wasEmpty;
  }

  /** There were none after all. */
  gotNoPermits(): void {
    this.#expect('empty');
  }

  heardOfWork(): void {
    this.#isReadyOnlyForPermits = false;
    this.#news++;
    this.#expect('ready');
  }

  /** Returns what to pass to `replied`. */
  callSent(claims: boolean): number {
    this.#calls++;
    if (claims) this.#claimingCalls++;
    return this.#news;
  }

  callStalled(): void {
    this.#stalledCalls++;
    this.#onChange();
  }

  callEnded(claims: boolean, hadStalled: boolean): void {
    this.#calls--;
    if (claims) this.#claimingCalls--;
    if (!hadStalled) return;
    this.#stalledCalls--;
    this.#onChange();
  }

  recallBegan(): void {
    this.#recalls++;
  }

  recallEnded(): void {
    this.#recalls--;
  }

  putBackUnknownTask(at: number): void {
    this.#defersUntil = at + DEFERENCE.lasts;
  }

  /** Returns in how many milliseconds to look at the shard again, if the reply gives a reason to. */
  replied({ now, status, dueIn, claims, lines }: ExchangeReply, newsAtSend: number): number | undefined {
    this.#repliedAt = now;
    this.#isReadyOnlyForPermits = false;
    this.#clockOffset = now - performance.now();
    this.#sawSetAside = lines?.hasGrown === true || claims.some(({ extras }) => extras.needsKey);
    if (status === 'more' || dueIn === 0 || this.#news !== newsAtSend) this.#expect('ready');
    else this.#expect(status === 'blocked' ? 'blocked' : 'empty');
    const wait = this.#work === 'blocked' ? Math.min(dueIn ?? Infinity, BLOCKED_RECHECK) : dueIn;
    return wait && this.deferred(wait);
  }

  /** `wait`, and a little more while it lets other workers go first. */
  deferred(wait: number): number {
    return wait + (performance.now() < this.#defersUntil ? DEFERENCE.delay : 0);
  }

  refused(): void {
    this.#isReadyOnlyForPermits = false;
    this.#expect('blocked');
  }

  /** Calls `ring` in `millis`, unless an earlier alarm is set. */
  setAlarm(millis: number, ring: () => void): void {
    const at = performance.now() + millis;
    if (this.#alarm && this.#alarm.at <= at + 1) return;
    this.clearAlarm();
    const cancel = after(millis, () => {
      this.#alarm = undefined;
      ring();
    });
    this.#alarm = { at, cancel };
  }

  clearAlarm(): void {
    this.#alarm?.cancel();
    this.#alarm = undefined;
  }

  #expect(work: ShardWork): void {
    if (this.#work !== 'retired') this.#become(work);
  }

  #become(work: ShardWork): void {
    if (this.#work === work) return;
    this.#work = work;
    this.#onChange();
  }
}
