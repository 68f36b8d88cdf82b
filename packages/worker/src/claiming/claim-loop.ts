import { performance } from 'node:perf_hooks';
import { nextTick, nextTurn, hasCode, messageOf, queueName } from '@drover/core';
import { countThatFit, settlementBytes, WorkListener } from '@drover/engine';
import type { Claim, Engine, HandOffRelay } from '@drover/engine';
import type { WorkerMetrics } from '../telemetry/metrics.js';
import { FairShare, type Grant } from './fair-share.js';
import type { Permits } from './permits.js';
import type { Prefetch } from './prefetch.js';
import type { ShardState, PendingSettlement } from './shard-state.js';
import { ShardStates } from './shard-states.js';
import type { Reservation, Slots } from './slots.js';

export interface ClaimTaker {
  /**
   * The last `prefetched` of the claims have no slot. `leasedAt` is when the call was sent, on the clock of
   * `performance.now`: the leases may be that old.
   */
  onClaims(state: ShardState, claims: Claim[], prefetched: number, leasedAt: number): void;
  /** A slot or a pool's process may have come free. */
  onCapacity(): void;
  /** A pass has ended with no call in flight and no task ready. */
  onNothingToClaim(): void;
}

interface CallSize {
  /** Undefined if it claims nothing, and all zeros if it only fills batches that are gathering. */
  offered: Grant | undefined;
  outcomes: number;
}

const MAX_CALLS_PER_SHARD = 2;
const MAX_PER_CALL = 250;
/** From this many slots, they are filled by two calls of half the size, so that Node and Redis work at once. */
const HALVE_FROM = 8;
const REST_AFTER_REFUSAL = 1000;

/**
 * Tells Redis how runs ended and claims as much as can start, in the same calls. Whatever may give it something to send
 * schedules a pass. A pass makes the calls that it can, and then listens to the shards that are empty. It visits only
 * shards that have outcomes or are given slots, so its cost does not grow with the number of queues.
 */
export class ClaimLoop {
  readonly shardStates = new ShardStates((state) => this.onShardChanged(state));
  /** Why Redis refuses this worker's calls, if it does. */
  refusal: string | undefined;
  private readonly listener: WorkListener;
  private readonly share = new FairShare(
    (state) => this.slots.ceiling(state),
    // Prefetched tasks would take every slot before those that wait for a permit could be offered one.
    (state, hasSlot) => (this.permits.callsFor(state) ? 0 : this.prefetch.ceiling(state, hasSlot)),
  );
  /** The shards that have unsent outcomes. */
  private settling: ShardState[] = [];
  private readonly waiters = new Map<() => boolean, () => void>();
  private readonly redeclaring = new Set<ShardState>();
  private taker: ClaimTaker | undefined;
  private pauses = 0;
  private scheduled = false;
  private closed = false;

  constructor(
    private readonly engine: Engine,
    private readonly slots: Slots,
    private readonly prefetch: Prefetch,
    readonly permits: Permits,
    private readonly handOffs: HandOffRelay,
    private readonly metrics: WorkerMetrics | undefined,
  ) {
    this.listener = new WorkListener(engine, (shard) => this.onMarker(this.shardStates.of(shard) as ShardState));
    permits.onDue = (state) => this.onPermitsDue(state);
  }

  /** Whether nothing is on its way to Redis or back. */
  get isQuiet(): boolean {
    return this.shardStates.calling.size === 0 && this.settling.length === 0;
  }

  /** Whether a queue that it serves may have ready tasks. */
  get hasWork(): boolean {
    return this.shardStates.ready.size > 0 || this.shardStates.blocked.size > 0;
  }

  /** Begins to claim. */
  start(taker: ClaimTaker): void {
    this.taker = taker;
    this.schedule();
  }

  /** Sends an outcome with the shard's next call. */
  settle(state: ShardState, settlement: PendingSettlement): void {
    if (state.unsent.push(settlement) === 1) this.settling.push(state);
    this.schedule();
  }

  /** There is reason to think that a shard has work. */
  wake(state: ShardState): void {
    state.heardOfWork();
    this.schedule();
  }

  /** A shard will have work in `millis`. */
  expectWork(state: ShardState, millis: number): void {
    if (!this.closed) state.setAlarm(state.deferred(millis), () => this.onMarker(state));
  }

  /** A slot or a pool's process has come free, or the limit has risen. */
  onCapacity(): void {
    const { blocked } = this.shardStates;
    if (blocked.size > 0) for (const state of blocked) state.heardOfWork();
    this.taker?.onCapacity();
    this.schedule();
  }

  /** Claims nothing until the function that it returns is called. Outcomes are still sent. */
  pause(): () => void {
    this.pauses++;
    return () => {
      this.pauses--;
      this.schedule();
    };
  }

  /** Resolves once `condition` holds at the end of a pass, when all that could be sent has been. */
  until(condition: () => boolean): Promise<void> {
    this.schedule();
    return new Promise((resolve) => this.waiters.set(condition, resolve));
  }

  /** Claims no more, and leaves it to other workers to hear of new tasks. */
  stopClaiming(): void {
    this.pause();
    this.stopListening();
    // This worker may have been the only one to know when a delayed task is due.
    if (this.engine.connection.isReady) for (const { shard } of this.shardStates) void this.listener.passOn(shard);
  }

  close(): void {
    this.closed = true;
    this.permits.close();
    this.stopListening();
  }

  /** One pass for everything that happens in this turn of the event loop. */
  schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    // With a call in flight there is time to gather more. Without one, Redis is waiting for us.
    if (this.shardStates.calling.size > 0) nextTurn(this.pass);
    else nextTick(this.pass);
  }

  private readonly pass = (): void => {
    this.scheduled = false;
    if (this.closed) return;
    for (let round = 0; round < MAX_CALLS_PER_SHARD && this.sendRound(); round++);
    this.listener.listen();
    for (const [condition, resolve] of this.waiters) if (condition() && this.waiters.delete(condition)) resolve();
    if (this.isQuiet && !this.hasWork) this.taker?.onNothingToClaim();
  };

  private onShardChanged(state: ShardState): void {
    // A shard keeps its share through a short wait: while its calls are all in flight, or prefetched tasks go back to it.
    this.share.setBusy(state, state.work === 'ready' && !state.isStalled);
    this.listener.setWanted(state.shard, state.work === 'empty');
  }

  /** At most one call to each shard. Returns whether it made any. */
  private sendRound(): boolean {
    const { slots } = this;
    const { window } = this.prefetch;
    // The window is filled half at a time. Until then outcomes gather, since a call costs as much as several tasks.
    const halfWindow = Math.ceil(window / 2);
    const isStocked = slots.prefetched > halfWindow && window > 0;
    const ahead = isStocked ? 0 : Math.max(0, window - slots.prefetched - this.heldUpOutcomes);
    const grants = this.isClaiming ? this.share.divide(slots.free, ahead) : this.share.divide(0, 0);
    let spare = slots.free;
    for (const granted of grants.values()) spare -= granted.slots;

    let sent = false;
    for (const state of this.takeDue(grants)) {
      const { unsent } = state;
      const granted = state.isRecalling ? undefined : grants.get(state);
      const canWait = isStocked && !granted && state.work === 'ready' && !state.isRecalling;
      if (state.callsInFlight < MAX_CALLS_PER_SHARD && !canWait) {
        // An outcome can let another task start, by freeing its key or the queue's concurrency. So its call claims too.
        const wanted = granted ?? { slots: state.work !== 'ready' && this.mayClaim(state) ? spare : 0, prefetch: 0 };
        const { offered, outcomes } = this.sizeCall(state, wanted, halfWindow);
        if (!granted) spare -= offered?.slots ?? 0;
        if (offered || outcomes > 0) {
          void this.exchange(state, unsent.splice(0, outcomes), offered && this.reserve(state, offered));
          sent = true;
        }
      }
      if (unsent.length > 0) this.settling.push(state);
    }
    return sent;
  }

  /** Those that cannot go in this round. Their tasks would repeat after a crash, so they count against the window. */
  private get heldUpOutcomes(): number {
    let count = 0;
    for (const { callsInFlight, unsent } of this.settling) {
      if (callsInFlight === MAX_CALLS_PER_SHARD) count += unsent.length;
    }
    return count;
  }

  /** The shards that have a reason for a call, each once. It leaves `settling` empty. */
  private takeDue(grants: ReadonlyMap<ShardState, Grant>): ShardState[] {
    const due = this.settling;
    this.settling = [];
    // Outcomes first, so that Redis never shows more running here than the limit.
    if (due.length > 1) due.sort((a, b) => b.unsent.length - a.unsent.length);
    for (const state of grants.keys()) if (state.unsent.length === 0) due.push(state);
    for (const { settings } of this.slots.gathering) {
      for (const state of this.shardStates.ofQueue(queueName(settings.queue))) {
        if (state.work === 'ready' && !due.includes(state)) due.push(state);
      }
    }
    return due;
  }

  /** What the next call to a shard holds, if the shard may have what is `wanted`. */
  private sizeCall(state: ShardState, wanted: Grant, mostPrefetched: number): CallSize {
    const { slots } = this;
    const { unsent } = state;
    const mostSlots = Math.min(slots.limit < HALVE_FROM ? slots.limit : Math.ceil(slots.limit / 2), MAX_PER_CALL);
    const offered = { slots: Math.min(wanted.slots, mostSlots, slots.ceiling(state)), prefetch: 0 };
    offered.prefetch = Math.min(wanted.prefetch, mostPrefetched, MAX_PER_CALL - offered.slots);
    const total = offered.slots + offered.prefetch;
    // If a second call will follow to fill the other places, it carries the other outcomes.
    const isFirstOfTwo =
      (offered.slots === mostSlots && slots.free > mostSlots) || wanted.prefetch >= 2 * Math.max(1, mostPrefetched);
    const mostOutcomes = isFirstOfTwo ? total : MAX_PER_CALL;
    const outcomes = countThatFit(unsent, mostOutcomes, settlementBytes);
    // Large results would pile up here if tasks were claimed faster than their outcomes can be sent.
    if (outcomes < Math.min(mostOutcomes, unsent.length)) return { offered: undefined, outcomes };
    const claims = total > 0 || (state.work === 'ready' && this.mayClaim(state) && slots.hasOpenBatch(state));
    return { offered: claims ? offered : undefined, outcomes };
  }

  private reserve(state: ShardState, { slots, prefetch }: Grant): Reservation {
    const reservation = this.slots.reserve(state, slots);
    return prefetch > 0 ? this.prefetch.extend(reservation, state, prefetch) : reservation;
  }

  private get isClaiming(): boolean {
    return this.taker !== undefined && this.pauses === 0 && this.slots.limit > 0 && !this.engine.gate.isShut;
  }

  private mayClaim({ work, isStalled, isRecalling }: ShardState): boolean {
    return this.isClaiming && work !== 'retired' && !isStalled && !isRecalling;
  }

  private async exchange(state: ShardState, settlements: PendingSettlement[], reservation?: Reservation) {
    const hasOffer = reservation !== undefined;
    const [news, sentAt] = [state.callSent(hasOffer), performance.now()];
    const askedAhead = reservation?.offer.prefetch ?? 0;
    const offered = (reservation?.offer.slots ?? 0) + askedAhead;
    let hasStalled = false;
    this.shardStates.calling.add(state);
    // A shard that may well refuse to prefetch would lose its turn meanwhile.
    const charged = this.prefetch.isExpected(state) ? offered : offered - askedAhead;
    this.share.charge(state, charged);
    const permits =
      hasOffer &&
      this.permits.isDue(state) &&
      (await this.permits.extend(reservation.offer, state, this.slots.idleFor(state)));
    const onStalled = () => {
      // One shard's outage must not keep the slots from the others.
      reservation?.release();
      hasStalled = true;
      state.callStalled();
      this.schedule();
    };
    const isPointless = settlements.length === 0 && !reservation?.offer.grants && this.awaitsPermits(state);
    const reply = isPointless
      ? this.forgoCall(state, charged)
      : await state.exchange
          .send(settlements, reservation?.offer, onStalled)
          .catch((error: unknown) => this.onRefused(state, settlements, error));
    state.callEnded(hasOffer, hasStalled);
    if (state.callsInFlight === 0) this.shardStates.calling.delete(state);
    if (!hasStalled) reservation?.release();
    if (this.closed) return;
    this.schedule();
    if (permits) permits.assign(reply?.claims ?? []);
    if (!reply) {
      if (permits) permits.settle();
      return settlements.forEach((settlement) => settlement.onApplied('lost'));
    }

    const { claims, prefetched, changed, droppedFailed } = reply;
    this.refusal = undefined;
    this.prefetch.pace.replied(performance.now() - sentAt);
    if (askedAhead > 0) this.prefetch.answered(state, askedAhead, prefetched);
    this.share.charge(state, Math.min(claims.length, offered) - charged);
    if (reservation?.offer.grants) this.share.yieldTies(state);
    if (settlements.some(({ outcome }) => outcome.type === 'unserved')) state.putBackUnknownTask(sentAt);
    if (state.exchange.hasLimits) reply.status = this.permits.heard(state, reply, reservation?.offer);
    const lookAgainIn = state.replied(reply, news);
    if (lookAgainIn) state.setAlarm(lookAgainIn, () => this.onMarker(state));
    settlements.forEach((settlement, index) => settlement.onApplied(changed?.get(index) ?? settlement.outcome.type));
    if (reply.status === 'unconfigured') this.redeclare(state);
    if (reply.posted) void this.handOffs.relay(state.shard);
    if (droppedFailed > 0) this.metrics?.droppedFailed.inc({ queue: state.shard.queue }, droppedFailed);
    if (prefetched > 0) this.metrics?.prefetched.inc({ queue: state.shard.queue }, prefetched);
    if (claims.length > 0) this.taker?.onClaims(state, claims, prefetched, sentAt);
    if (permits) permits.settle();
    // Slots that the call left unfilled.
    if (hasOffer) this.taker?.onCapacity();
  }

  /** Whether the shard has nothing but lines, and this worker will be told when to ask for those. */
  private awaitsPermits(state: ShardState): boolean {
    return state.isReadyOnlyForPermits && this.permits.isResting(state);
  }

  private forgoCall(state: ShardState, charged: number): undefined {
    this.share.charge(state, -charged);
    state.gotNoPermits();
    // The slots that it had on offer.
    this.taker?.onCapacity();
  }

  /** The shard's marker has woken this worker and no other, so it either claims or passes the marker on. */
  private onMarker(state: ShardState): void {
    const callsBefore = state.callsInFlight;
    state.heardOfWork();
    // One round, not a pass: there is often just one task, and a second call would delay its start.
    this.sendRound();
    // The reply will schedule the pass. One before it would interrupt the wait on the other shards for nothing.
    if (state.callsInFlight > callsBefore) return;
    void this.listener.passOn(state.shard);
    this.schedule();
  }

  /** This worker may be the only one to know of the shard's lines. */
  private onPermitsDue(state: ShardState): void {
    const isFull = this.slots.free === 0 || this.slots.ceiling(state) === 0 || !this.isClaiming;
    if (isFull && state.work === 'empty') void this.listener.passOn(state.shard);
    state.heardOfPermits();
    this.schedule();
  }

  /** The outcomes that it leaves in `settlements` are lost. */
  private onRefused(state: ShardState, settlements: PendingSettlement[], err: unknown): undefined {
    // A call that is too large has one outcome, which is replaced.
    const [culprit] = settlements;
    if (hasCode(err, 'TOO_LARGE') && culprit?.onTooLarge) {
      settlements.length = 0;
      culprit.onTooLarge(err);
      return;
    }
    if (this.closed) return;
    if (this.refusal !== messageOf(err)) {
      this.engine.logger.error({ err, queue: state.shard.queue }, 'could not claim or finish tasks');
    }
    this.refusal = messageOf(err);
    state.refused();
    state.setAlarm(REST_AFTER_REFUSAL, () => this.wake(state));
  }

  /** A shard has lost its settings, and nothing is claimed from it until they are back. */
  private redeclare(state: ShardState): void {
    if (state.work === 'retired' || this.redeclaring.has(state)) return;
    this.redeclaring.add(state);
    void state.handlers
      .declare(this.engine)
      .then(() => this.wake(state))
      // The next sweep finds the shard still unconfigured.
      .catch(() => {})
      .finally(() => this.redeclaring.delete(state));
  }

  private stopListening(): void {
    this.listener.close();
    for (const state of this.shardStates) state.clearAlarm();
  }
}
