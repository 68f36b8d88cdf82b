import { performance } from 'node:perf_hooks';
import { nextTick, nextTurn, hasCode, messageOf } from '@drover/core';
import {
  countThatFit,
  settlementBytes,
  WorkListener,
  type Claim,
  type Engine,
  type ExchangeReply,
} from '@drover/engine';
import { FairShare } from './fair-share.js';
import type { ShardState, PendingSettlement } from './shard-state.js';
import type { Reservation, Slots } from './slots.js';

export interface ClaimLoopHooks {
  /** `leasedAt` is when the call was sent, on the clock of `performance.now`: the leases may be that old. */
  onClaims(state: ShardState, claims: Claim[], leasedAt: number): void;
  onReply(state: ShardState, reply: ExchangeReply): void;
  /** After every pass, when all that could be sent has been. */
  onPass(): void;
}

const MAX_CALLS_PER_SHARD = 2;
const MAX_PER_CALL = 250;
/** From this many slots, they are filled by two calls of half the size, so that Node and Redis work at once. */
const HALVE_FROM = 8;
/** A blocked shard is not listened to, so this is how soon it sees a task that does fit. */
const BLOCKED_RECHECK = 250;
const REST_AFTER_REFUSAL = 1000;
/** A worker that has put back a task it does not know wakes a little late, so that one which knows it gets there first. */
const DEFERENCE = { delay: 50, lasts: 5000 };

/** Tells Redis how runs ended and claims as much as there is room for, in the same calls. With nothing to do, it blocks. */
export class ClaimLoop {
  shardStates: ShardState[] = [];
  /** Claiming stops while this is above zero. Outcomes are still sent. */
  holds = 0;
  /** Why Redis refuses this worker's calls, if it does. */
  refusal: string | undefined;
  private readonly listener: WorkListener;
  private readonly share = new FairShare();
  private scheduled = false;
  private closed = false;

  constructor(
    private readonly engine: Engine,
    private readonly slots: Slots,
    private readonly hooks: ClaimLoopHooks,
  ) {
    this.listener = new WorkListener(engine, (shard) =>
      this.onMarker(this.shardStates.find((state) => state.shard === shard)),
    );
  }

  /** Whether nothing is on its way to Redis or back. */
  get isQuiet(): boolean {
    return this.shardStates.every((state) => state.callsInFlight === 0 && state.settlements.length === 0);
  }

  /** Whether a queue that it serves may have ready tasks. */
  get hasWork(): boolean {
    return this.shardStates.some((state) => (state.hot || state.blocked) && !state.retired);
  }

  settle(state: ShardState, settlement: PendingSettlement): void {
    state.settlements.push(settlement);
    this.schedule();
  }

  /** There is reason to think that a shard has work. */
  wake(state: ShardState): void {
    state.hot = true;
    state.blocked = false;
    state.wakes++;
    this.schedule();
  }

  /** A slot or a pool's process has come free, or the limit has risen. */
  onCapacity(): void {
    for (const state of this.shardStates) if (state.blocked) this.wake(state);
    this.schedule();
  }

  /** Leaves it to other workers to hear of new tasks. */
  async stopListening(): Promise<void> {
    this.listener.close();
    for (const state of this.shardStates) state.clearAlarm();
    // This worker may have been the only one to know when a delayed task is due.
    if (this.engine.connection.isReady)
      await Promise.all(this.shardStates.map(({ shard }) => this.listener.passOn(shard)));
  }

  close(): void {
    this.closed = true;
    this.listener.close();
    for (const state of this.shardStates) state.clearAlarm();
  }

  /** One pass for everything that happens in this turn of the event loop. */
  schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    // With a call in flight there is time to gather more. Without one, Redis is waiting for us.
    if (this.shardStates.some((state) => state.callsInFlight > 0)) nextTurn(this.scheduledPass);
    else nextTick(this.scheduledPass);
  }

  private readonly scheduledPass = (): void => {
    this.scheduled = false;
    this.pass();
  };

  private onMarker(state: ShardState | undefined): void {
    if (!state) return this.schedule();
    const callsBefore = state.callsInFlight;
    state.hot = true;
    state.blocked = false;
    state.wakes++;
    // One call: there is often just one task, and a second call would delay its start.
    this.sendRound();
    // Otherwise the reply listens again, and nothing has to interrupt a wait on the other shards.
    if (state.callsInFlight > callsBefore) return;
    void this.listener.passOn(state.shard);
    this.schedule();
  }

  private pass(): void {
    if (this.closed) return;
    for (let round = 0; round < MAX_CALLS_PER_SHARD && this.sendRound(); round++);
    this.listener.listen(
      this.shardStates.filter((state) => !state.hot && !state.blocked && !state.retired).map(({ shard }) => shard),
    );
    this.hooks.onPass();
  }

  /** At most one call to each shard. Returns whether it made any. */
  private sendRound(): boolean {
    const { limit } = this.slots;
    const perCall = Math.min(limit < HALVE_FROM ? limit : Math.ceil(limit / 2), MAX_PER_CALL);
    const open = this.shardStates.filter((state) => state.callsInFlight < MAX_CALLS_PER_SHARD);
    const claimable =
      this.holds > 0 || limit === 0
        ? []
        : this.shardStates.filter((state) => !state.retired && state.stalledCalls === 0);
    // A shard whose calls are all in flight keeps its share until one returns.
    const ceilings = new Map(claimable.filter((state) => state.hot).map((state) => [state, this.slots.ceiling(state)]));
    const grants = this.share.divide(this.slots.free, ceilings);
    let spare = this.slots.free;
    for (const granted of grants.values()) spare -= granted;

    let sent = false;
    // Outcomes first, so that Redis never shows more running here than the limit.
    for (const state of open.sort((a, b) => b.settlements.length - a.settlements.length)) {
      const mayClaim = claimable.includes(state);
      // A finish can release a task, by its key or its queue's concurrency, so it asks too.
      const wanted = grants.get(state) ?? (mayClaim && !state.hot && state.settlements.length > 0 ? spare : 0);
      let count = Math.min(wanted, perCall, this.slots.ceiling(state));
      const most = count === perCall && this.slots.free > count ? perCall : MAX_PER_CALL;
      const fitting = countThatFit(state.settlements, most, settlementBytes);
      // Large results would pile up here if tasks were claimed faster than their outcomes can be sent.
      const isBacklogged = fitting < Math.min(most, state.settlements.length);
      if (isBacklogged) count = 0;
      if (!grants.has(state)) spare -= count;
      const claims = count > 0 || (mayClaim && state.hot && !isBacklogged && this.slots.hasOpenBatch(state));
      if (!claims && fitting === 0) continue;
      const settlements = state.settlements.splice(0, fitting);
      void this.exchange(state, settlements, claims ? this.slots.reserve(state, count) : undefined);
      sent = true;
    }
    return sent;
  }

  private async exchange(
    state: ShardState,
    settlements: PendingSettlement[],
    reservation: Reservation | undefined,
  ): Promise<void> {
    const [wakes, sentAt] = [state.wakes, performance.now()];
    const offered = reservation?.offer.slots ?? 0;
    let hasStalled = false;
    this.share.charge(state, offered);
    state.callsInFlight++;
    const reply = await state.exchange
      .send(settlements, reservation?.offer, () => {
        // One shard's outage must not keep the slots from the others.
        reservation?.release();
        hasStalled = true;
        state.stalledCalls++;
        this.schedule();
      })
      .catch((error: unknown) => {
        // A call that is too large has one outcome, which is replaced.
        const culprit = settlements[0];
        if (!hasCode(error, 'TOO_LARGE') || !culprit?.onTooLarge) return this.onRefused(state, error);
        settlements.length = 0;
        culprit.onTooLarge(error);
        return undefined;
      });
    state.callsInFlight--;
    if (hasStalled) state.stalledCalls--;
    reservation?.release();
    if (this.closed) return;

    this.schedule();
    state.repliedAt = reply?.now ?? state.repliedAt;
    settlements.forEach((settlement, index) =>
      settlement.onApplied(reply ? (reply.changed?.get(index) ?? settlement.outcome.type) : 'lost'),
    );
    if (!reply) return;
    this.refusal = undefined;
    this.share.charge(state, Math.min(0, reply.claims.length - offered));
    if (settlements.some(({ outcome }) => outcome.type === 'unserved')) state.defersUntil = sentAt + DEFERENCE.lasts;
    this.learn(state, reply, wakes);
    this.hooks.onReply(state, reply);
    if (reply.claims.length > 0) this.hooks.onClaims(state, reply.claims, sentAt);
  }

  private learn(state: ShardState, { now, status, dueIn, claims }: ExchangeReply, wakesAtSend: number): void {
    state.clockOffset = now - performance.now();
    state.sawUnkeyed = claims.some(({ extras }) => extras.needsKey);
    state.hot = status === 'more' || dueIn === 0 || state.wakes !== wakesAtSend;
    state.blocked = status === 'blocked' && !state.hot;
    const lookAgainIn = state.blocked ? Math.min(dueIn ?? Infinity, BLOCKED_RECHECK) : dueIn;
    const deference = performance.now() < state.defersUntil ? DEFERENCE.delay : 0;
    if (lookAgainIn) state.setAlarm(lookAgainIn + deference, () => this.onMarker(state));
  }

  private onRefused(state: ShardState, err: unknown): undefined {
    if (this.closed) return;
    if (this.refusal !== messageOf(err)) {
      this.engine.logger.error({ err, queue: state.shard.queue }, 'could not claim or finish tasks');
    }
    this.refusal = messageOf(err);
    [state.hot, state.blocked] = [false, true];
    state.setAlarm(REST_AFTER_REFUSAL, () => this.wake(state));
  }
}
