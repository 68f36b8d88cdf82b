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
import type { Feed, PendingSettlement } from './shard-state.js';
import type { Reservation, Room } from './slots.js';

export interface ClaimLoopHooks {
  /** `leasedAt` is when the call was sent, on the clock of `performance.now`: the leases may be that old. */
  onClaims(feed: Feed, claims: Claim[], leasedAt: number): void;
  onReply(feed: Feed, reply: ExchangeReply): void;
  /** After every pass, when all that could be sent has been. */
  onPass(): void;
}

const MAX_CALLS_PER_FEED = 2;
const MAX_PER_CALL = 250;
/** From this many slots, they are filled by two calls of half the size, so that Node and Redis work at once. */
const HALVE_FROM = 8;
/** A blocked feed is not listened to, so this is how soon it sees a task that does fit. */
const BLOCKED_RECHECK = 250;
const REST_AFTER_REFUSAL = 1000;
/** A worker that has put back a task it does not know wakes a little late, so that one which knows it gets there first. */
const DEFERENCE = { delay: 50, lasts: 5000 };

/** Tells Redis how runs ended and claims as much as there is room for, in the same calls. With nothing to do, it blocks. */
export class ClaimLoop {
  feeds: Feed[] = [];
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
    private readonly room: Room,
    private readonly hooks: ClaimLoopHooks,
  ) {
    this.listener = new WorkListener(engine, (shard) => this.onMarker(this.feeds.find((feed) => feed.shard === shard)));
  }

  /** Whether nothing is on its way to Redis or back. */
  get isQuiet(): boolean {
    return this.feeds.every((feed) => feed.callsInFlight === 0 && feed.settlements.length === 0);
  }

  /** Whether a queue that it serves may have ready tasks. */
  get hasWork(): boolean {
    return this.feeds.some((feed) => (feed.hot || feed.blocked) && !feed.retired);
  }

  settle(feed: Feed, settlement: PendingSettlement): void {
    feed.settlements.push(settlement);
    this.schedule();
  }

  /** There is reason to think that a feed has work. */
  wake(feed: Feed): void {
    feed.hot = true;
    feed.blocked = false;
    feed.wakes++;
    this.schedule();
  }

  /** A slot or a pool's process has come free, or the limit has risen. */
  onRoom(): void {
    for (const feed of this.feeds) if (feed.blocked) this.wake(feed);
    this.schedule();
  }

  /** Leaves it to other workers to hear of new tasks. */
  async stopListening(): Promise<void> {
    this.listener.close();
    for (const feed of this.feeds) feed.clearAlarm();
    // This worker may have been the only one to know when a delayed task is due.
    if (this.engine.connection.isReady) await Promise.all(this.feeds.map(({ shard }) => this.listener.passOn(shard)));
  }

  close(): void {
    this.closed = true;
    this.listener.close();
    for (const feed of this.feeds) feed.clearAlarm();
  }

  /** One pass for everything that happens in this turn of the event loop. */
  schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    // With a call in flight there is time to gather more. Without one, Redis is waiting for us.
    if (this.feeds.some((feed) => feed.callsInFlight > 0)) nextTurn(this.scheduledPass);
    else nextTick(this.scheduledPass);
  }

  private readonly scheduledPass = (): void => {
    this.scheduled = false;
    this.pass();
  };

  private onMarker(feed: Feed | undefined): void {
    if (!feed) return this.schedule();
    const callsBefore = feed.callsInFlight;
    feed.hot = true;
    feed.blocked = false;
    feed.wakes++;
    // One call: there is often just one task, and a second call would delay its start.
    this.sendRound();
    // Otherwise the reply listens again, and nothing has to interrupt a wait on the other feeds.
    if (feed.callsInFlight > callsBefore) return;
    void this.listener.passOn(feed.shard);
    this.schedule();
  }

  private pass(): void {
    if (this.closed) return;
    for (let round = 0; round < MAX_CALLS_PER_FEED && this.sendRound(); round++);
    this.listener.listen(
      this.feeds.filter((feed) => !feed.hot && !feed.blocked && !feed.retired).map(({ shard }) => shard),
    );
    this.hooks.onPass();
  }

  /** At most one call to each feed. Returns whether it made any. */
  private sendRound(): boolean {
    const { limit } = this.room;
    const perCall = Math.min(limit < HALVE_FROM ? limit : Math.ceil(limit / 2), MAX_PER_CALL);
    const open = this.feeds.filter((feed) => feed.callsInFlight < MAX_CALLS_PER_FEED);
    const claimable =
      this.holds > 0 || limit === 0 ? [] : this.feeds.filter((feed) => !feed.retired && feed.stalledCalls === 0);
    // A feed whose calls are all in flight keeps its share until one returns.
    const ceilings = new Map(claimable.filter((feed) => feed.hot).map((feed) => [feed, this.room.ceiling(feed)]));
    const grants = this.share.divide(this.room.free, ceilings);
    let spare = this.room.free;
    for (const granted of grants.values()) spare -= granted;

    let sent = false;
    // Outcomes first, so that Redis never shows more running here than the limit.
    for (const feed of open.sort((a, b) => b.settlements.length - a.settlements.length)) {
      const mayClaim = claimable.includes(feed);
      // A finish can release a task, by its key or its queue's concurrency, so it asks too.
      const wanted = grants.get(feed) ?? (mayClaim && !feed.hot && feed.settlements.length > 0 ? spare : 0);
      let slots = Math.min(wanted, perCall, this.room.ceiling(feed));
      const most = slots === perCall && this.room.free > slots ? perCall : MAX_PER_CALL;
      const fitting = countThatFit(feed.settlements, most, settlementBytes);
      // Large results would pile up here if tasks were claimed faster than their outcomes can be sent.
      const isBacklogged = fitting < Math.min(most, feed.settlements.length);
      if (isBacklogged) slots = 0;
      if (!grants.has(feed)) spare -= slots;
      const claims = slots > 0 || (mayClaim && feed.hot && !isBacklogged && this.room.hasOpenBatch(feed));
      if (!claims && fitting === 0) continue;
      const settlements = feed.settlements.splice(0, fitting);
      void this.exchange(feed, settlements, claims ? this.room.reserve(feed, slots) : undefined);
      sent = true;
    }
    return sent;
  }

  private async exchange(
    feed: Feed,
    settlements: PendingSettlement[],
    reservation: Reservation | undefined,
  ): Promise<void> {
    const [wakes, sentAt] = [feed.wakes, performance.now()];
    const offered = reservation?.offer.slots ?? 0;
    let hasStalled = false;
    this.share.charge(feed, offered);
    feed.callsInFlight++;
    const reply = await feed.exchange
      .send(settlements, reservation?.offer, () => {
        // One shard's outage must not keep the slots from the others.
        reservation?.release();
        hasStalled = true;
        feed.stalledCalls++;
        this.schedule();
      })
      .catch((error: unknown) => {
        // A call that is too large has one outcome, which is replaced.
        const culprit = settlements[0];
        if (!hasCode(error, 'TOO_LARGE') || !culprit?.onTooLarge) return this.onRefused(feed, error);
        settlements.length = 0;
        culprit.onTooLarge(error);
        return undefined;
      });
    feed.callsInFlight--;
    if (hasStalled) feed.stalledCalls--;
    reservation?.release();
    if (this.closed) return;

    this.schedule();
    feed.repliedAt = reply?.now ?? feed.repliedAt;
    settlements.forEach((settlement, index) =>
      settlement.onApplied(reply ? (reply.changed?.get(index) ?? settlement.outcome.type) : 'lost'),
    );
    if (!reply) return;
    this.refusal = undefined;
    this.share.charge(feed, Math.min(0, reply.claims.length - offered));
    if (settlements.some(({ outcome }) => outcome.type === 'unserved')) feed.defersUntil = sentAt + DEFERENCE.lasts;
    this.learn(feed, reply, wakes);
    this.hooks.onReply(feed, reply);
    if (reply.claims.length > 0) this.hooks.onClaims(feed, reply.claims, sentAt);
  }

  private learn(feed: Feed, { now, status, dueIn, claims }: ExchangeReply, wakesAtSend: number): void {
    feed.clockOffset = now - performance.now();
    feed.sawUnkeyed = claims.some(({ rare }) => rare.needsKey);
    feed.hot = status === 'more' || dueIn === 0 || feed.wakes !== wakesAtSend;
    feed.blocked = status === 'blocked' && !feed.hot;
    const lookAgainIn = feed.blocked ? Math.min(dueIn ?? Infinity, BLOCKED_RECHECK) : dueIn;
    const deference = performance.now() < feed.defersUntil ? DEFERENCE.delay : 0;
    if (lookAgainIn) feed.setAlarm(lookAgainIn + deference, () => this.onMarker(feed));
  }

  private onRefused(feed: Feed, err: unknown): undefined {
    if (this.closed) return;
    if (this.refusal !== messageOf(err)) {
      this.engine.logger.error({ err, queue: feed.shard.queue }, 'could not claim or finish tasks');
    }
    this.refusal = messageOf(err);
    [feed.hot, feed.blocked] = [false, true];
    feed.setAlarm(REST_AFTER_REFUSAL, () => this.wake(feed));
  }
}
