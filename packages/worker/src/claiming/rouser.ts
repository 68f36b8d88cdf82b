import { isUnanswered, pause } from '@drover/core';
import { rouseUnserved, type Claim, type Engine, type RouseStep } from '@drover/engine';
import { lackedSecret } from '../running/missing-secrets.js';
import type { ClaimLoop } from './claim-loop.js';
import type { ShardState } from './shard-state.js';
import type { Slots } from './slots.js';

/** The rest after a pass that has brought this worker no task. */
const PERIOD = 100;
/** After this many passes in a row that find nothing, no other worker is likely to be putting tasks back. */
const LAST_TRIES = 10;

interface Demand {
  isArriving: boolean;
  /** How many tasks that others had put back this worker has claimed since its last pass began. */
  taken: number;
  triesLeft: number;
}

/**
 * Ends the rest of tasks that other workers have put back for lack of code, or a secret, which this one has. When the code arrives, it
 * rouses them all. A worker with older code may put them back again, so from then on it rouses about as many as it
 * uses, whenever the shard has nothing else for it.
 */
export class Rouser {
  private readonly demands = new Map<ShardState, Demand>();
  private readonly stopping = new AbortController();
  /** One timer for all shards. */
  private nextPeriod: Promise<unknown> | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly slots: Slots,
    private readonly loop: ClaimLoop,
  ) {}

  /** After a start or a reload. */
  onNewCode(): void {
    for (const state of this.loop.shardStates) this.demandOf(state).isArriving = true;
    // A shard that is being followed already waits for the end of a pass.
    this.loop.schedule();
  }

  /** Where one task has been put back, there may be more. */
  onClaims(state: ShardState, claims: readonly Claim[]): void {
    for (const claim of claims) {
      if (!claim.extras.bounces || claim.extras.needsKey) continue;
      if (state.handlers.canRun(claim) && !lackedSecret(this.engine.cipher, claim)) this.demandOf(state).taken++;
    }
  }

  stop(): void {
    this.stopping.abort();
  }

  private demandOf(state: ShardState): Demand {
    let demand = this.demands.get(state);
    if (!demand) {
      const created = (demand = { isArriving: false, taken: 0, triesLeft: 0 });
      this.demands.set(state, created);
      // Once the caller has said what it wants.
      queueMicrotask(() => void this.follow(state, created));
    }
    return demand;
  }

  private async follow(state: ShardState, demand: Demand): Promise<void> {
    const isTime = () => demand.isArriving || state.work === 'empty' || !this.serves(state);
    while (this.serves(state) && (demand.isArriving || demand.taken > 0 || demand.triesLeft > 0)) {
      if (!isTime()) await this.loop.until(isTime);
      const roused = await this.meet(state, demand);
      if (roused > 0) await this.loop.until(isTime);
      if (roused > 0 && demand.taken > 0) continue;
      await (this.nextPeriod ??= pause(PERIOD, this.stopping.signal).then(() => (this.nextPeriod = undefined)));
    }
    this.demands.delete(state);
  }

  /** Returns how many tasks it made ready. */
  private async meet(state: ShardState, demand: Demand): Promise<number> {
    const { isArriving } = demand;
    // It grows until other workers get half, which bounds what is put back again for nothing.
    const most = Math.max(1, 2 * demand.taken, Math.min(this.slots.free, this.slots.ceiling(state)));
    [demand.isArriving, demand.taken] = [false, 0];
    let total = 0;
    try {
      for (let step: RouseStep | undefined = { most, isArriving }; step && this.serves(state);) {
        const { roused, next } = await rouseUnserved(this.engine, state.shard, state.handlers.kinds, step);
        if (roused > 0) this.loop.wake(state);
        total += roused;
        step = next;
      }
      demand.triesLeft = total > 0 ? LAST_TRIES : demand.triesLeft - 1;
    } catch (err) {
      if (isUnanswered(err)) {
        demand.isArriving ||= isArriving;
      } else if (this.serves(state)) {
        // The tasks still come back when their rest is over.
        demand.triesLeft = 0;
        this.engine.logger.error({ err, queue: state.shard.queue }, 'could not rouse tasks that were put back');
      }
    }
    return total;
  }

  private serves(state: ShardState): boolean {
    return !this.stopping.signal.aborted && state.work !== 'retired';
  }
}
