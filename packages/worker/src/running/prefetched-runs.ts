import { performance } from 'node:perf_hooks';
import { after, nextTick, nextTurn, type Handler } from '@drover/core';
import type { ClaimLoop } from '../claiming/claim-loop.js';
import type { Prefetch } from '../claiming/prefetch.js';
import type { QueueHandlers } from '../claiming/queue-handlers.js';
import type { ShardState } from '../claiming/shard-state.js';
import type { Slots } from '../claiming/slots.js';
import type { ActiveRun } from './active-run.js';
import type { ActiveRuns } from './active-runs.js';

/** Quick tasks follow one another for this many milliseconds before the event loop gets a turn. */
const BURST = 2;
const RESOLVED = Promise.resolve();

/** The prefetched runs of one reply. Times are on the clock of `performance.now`. */
interface Delivery {
  readonly shardState: ShardState;
  readonly handlers: QueueHandlers;
  readonly runs: ActiveRun[];
  readonly arrivedAt: number;
  readonly startBy: number;
}

/** The runs that were claimed ahead of a slot. Each starts in its turn, or goes back to the front of its queue. */
export class PrefetchedRuns {
  private line: Delivery[] = [];
  /** By shard, the runs that will go back once the calls in flight have brought the rest. */
  private readonly recalled = new Map<ShardState, ActiveRun[]>();
  private isScheduled = false;
  private burstEndsAt = 0;
  private hasTimer = false;
  private isClosed = false;

  constructor(
    private readonly slots: Slots,
    private readonly prefetch: Prefetch,
    private readonly loop: ClaimLoop,
    private readonly activeRuns: ActiveRuns,
    private readonly start: (run: ActiveRun) => void,
  ) {}

  /**
   * Takes the runs of a reply, of which the last `count` are prefetched. It hands the others to `startPlaced`, in their turn
   * between the shard's earlier runs and those.
   */
  join(
    shardState: ShardState,
    claimed: ActiveRun[],
    count: number,
    leasedAt: number,
    startPlaced: (runs: ActiveRun[]) => void,
  ): void {
    const { handlers } = shardState;
    const arrivedAt = performance.now();
    const startBy = this.prefetch.deadline(leasedAt, arrivedAt);
    let [placed, runs] = [claimed.slice(0, claimed.length - count), claimed.slice(claimed.length - count)];
    // Before any handler is called, since one may block.
    for (const run of runs) this.activeRuns.holdUntil(run, startBy);
    while (this.line.some((earlier) => earlier.shardState === shardState) && this.startNext());
    if (this.recalled.get(shardState)?.length) {
      // They would overtake those that are going back.
      runs = [...placed.filter(canGoBack), ...runs];
      placed = placed.filter((run) => !canGoBack(run));
    }
    startPlaced(placed);
    if (runs.length === 0) return;
    this.line.push({ shardState, handlers, runs, arrivedAt, startBy });
    this.slots.countPrefetched(handlers, runs.length);
    if (shardState.isRecalling || this.isClosed) return this.recall(shardState);
    this.startWaiting();
    this.watchDeadline();
  }

  /** A slot or a pool's process has come free. */
  onCapacity(): void {
    if (this.isScheduled || this.line.length === 0) return;
    this.isScheduled = true;
    // Outside a burst, the turn lets a notice that has already arrived be read first.
    if (performance.now() < this.burstEndsAt) void RESOLVED.then(this.resume);
    else nextTurn(this.resume);
  }

  /** Gives back what has been prefetched from every shard, or from the one with this prefix. */
  recallFrom(own?: string): void {
    for (const state of new Set([...this.line.map(({ shardState }) => shardState), ...this.prefetch.shardsAsked])) {
      if (own === undefined || state.shard.own === own) this.recall(state);
    }
  }

  /** Gives back what it holds, and whatever arrives from now on. */
  close(): void {
    this.isClosed = true;
    this.recallFrom();
  }

  private startWaiting(): void {
    while (this.startNext());
  }

  /** Returns whether the line has become shorter. */
  private startNext(): boolean {
    const [first] = this.line;
    const run = first?.runs[0];
    if (!run || !(run.hasEnded || this.slots.hasPlaceFor(run.handler?.capacity))) return false;
    const now = performance.now();
    if (now > first.startBy) {
      this.recall(first.shardState);
      return true;
    }
    if (this.burstEndsAt === 0) this.beginBurst(now);
    first.runs.shift();
    if (first.runs.length === 0) this.line.shift();
    this.slots.countPrefetched(first.handlers, -1);
    // Outcomes may be waiting for the line to shorten, and no deadline is left to send them if these runs are slow.
    if (this.line.length === 0) this.loop.schedule();
    run.prefetchWait = now - first.arrivedAt;
    this.start(run);
    return true;
  }

  private recall(state: ShardState): void {
    const taken = this.line.filter(({ shardState }) => shardState === state);
    this.line = this.line.filter(({ shardState }) => shardState !== state);
    for (const { handlers, runs } of taken) this.slots.countPrefetched(handlers, -runs.length);
    const runs = taken.flatMap((delivery) => delivery.runs);
    if (this.recalled.get(state)?.push(...runs) === undefined) void this.giveBack(state, runs);
  }

  /** Nothing is claimed from the shard until all are back, or a later task could overtake them. */
  private async giveBack(state: ShardState, runs: ActiveRun[]): Promise<void> {
    const { prefetch, loop, activeRuns } = this;
    state.recallBegan();
    this.recalled.set(state, runs);
    await loop.until(() => !state.isClaiming);
    this.recalled.delete(state);
    for (const run of runs.toReversed()) activeRuns.end(run, { type: 'returned' });
    await loop.until(() => !runs.some((run) => activeRuns.runs.has(run)));
    prefetch.reset(state);
    state.recallEnded();
    loop.wake(state);
  }

  private readonly resume = (): void => {
    this.isScheduled = false;
    this.startWaiting();
  };

  private beginBurst(now: number): void {
    this.burstEndsAt = now + BURST;
    // A tick that a microtask asks for comes when no microtask is left.
    void RESOLVED.then(() => nextTick(() => (this.burstEndsAt = 0)));
  }

  private watchDeadline(): void {
    const [first] = this.line;
    if (!first || this.hasTimer) return;
    this.hasTimer = true;
    after(first.startBy - performance.now(), () => {
      this.hasTimer = false;
      const now = performance.now();
      const [stuck] = this.line;
      // Its pool may be taken by a slow run, while other tasks could start. It must not lead the line again.
      if (stuck && now > stuck.startBy) this.prefetch.pace.forget(stuck.runs[0]?.handler as Handler);
      for (const { shardState, startBy } of this.line) if (now > startBy) this.recall(shardState);
      this.startWaiting();
      this.watchDeadline();
    });
  }
}

/** Any other holds a place in a line, which going back this way would not keep, or counts as started already. */
function canGoBack({ claim: { started, extras }, permit }: ActiveRun): boolean {
  if (permit) return false;
  return started === 1 && !extras.links?.key && !extras.links?.series && !extras.needsKey && !extras.repeats;
}
