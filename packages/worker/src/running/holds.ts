import { performance } from 'node:perf_hooks';
import { isUnanswered, nextTurn, pause, refusalOfHold, settlesWithin, type Hold } from '@drover/core';
import { setKeyHold, setQueueHold, steerSharedLimit, type Engine } from '@drover/engine';
import type { ClaimLoop } from '../claiming/claim-loop.js';
import type { ActiveRun } from './active-run.js';

/** For how long a hold that Redis has yet to record stops this worker's claims, and keeps its run from ending. */
const PATIENCE = { claims: 250, run: 10_000 };
const RETRY_EVERY = 100;

/**
 * Records the holds that handlers ask for, wherever their tasks wait. A run ends only after its hold is recorded, so that
 * whoever sees it end finds the hold in force, and a worker that dies in between leaves the task to ask again.
 */
export class Holds {
  /** Told of each shard that is about to be held. */
  onShardHeld: (own: string) => void = () => {};
  /** Those of this turn of the event loop. All the tasks of a batch may ask for the same. */
  private readonly latest = new Map<string, Promise<unknown>>();

  constructor(
    private readonly engine: Engine,
    private readonly loop: ClaimLoop,
  ) {}

  /** It never rejects. */
  async place(run: ActiveRun, hold: Hold): Promise<void> {
    const { engine } = this;
    const { shard, extras } = run.claim;
    const { settings } = run.handler ?? {};
    const key = hold.target === 'key' ? extras.links?.key : undefined;
    const limit = hold.target === 'sharedLimit' ? settings?.sharedLimit?.name : undefined;
    if (key !== undefined) {
      await this.record(`${shard.own}${key}`, hold, (duration) => setKeyHold(engine, shard, key, duration));
    } else if (limit !== undefined) {
      await this.record(limit, hold, (duration) => steerSharedLimit(engine, limit, { hold: duration }));
    } else if (hold.target === 'queue') {
      const shards = this.loop.shardStates.ofQueue(shard.queue).map((state) => state.shard);
      for (const { own } of shards) this.onShardHeld(own);
      await this.record(shard.queue, hold, (duration) => setQueueHold(engine, shards, duration));
    } else {
      const refusal = (settings && refusalOfHold(hold, settings)) ?? 'Nothing was held.';
      engine.logger.error({ id: run.id, task: run.claim.name, reason: refusal }, 'could not place a hold');
      await run.store.addLog(refusal, run.attempt).catch(() => {});
    }
  }

  private record(name: string, hold: Hold, write: (duration: number) => Promise<void>): Promise<unknown> {
    const identity = `${hold.target} ${hold.duration} ${name}`;
    let recorded = this.latest.get(identity);
    if (recorded) return recorded;
    const written = this.keepTrying(hold, write);
    void settlesWithin(written, PATIENCE.claims).then(this.loop.pause());
    this.latest.set(identity, (recorded = settlesWithin(written, PATIENCE.run)));
    nextTurn(() => this.latest.delete(identity));
    return recorded;
  }

  /** Through an outage, for as long as the hold would last. */
  private async keepTrying({ target, duration }: Hold, write: (duration: number) => Promise<void>): Promise<void> {
    const { connection, logger } = this.engine;
    const endsAt = performance.now() + duration;
    for (let left = duration; left > 0 && !connection.isClosed; left = Math.ceil(endsAt - performance.now())) {
      try {
        return await write(left);
      } catch (err) {
        if (!isUnanswered(err)) return logger.error({ err, hold: target }, 'could not place a hold');
        await pause(RETRY_EVERY);
      }
    }
  }
}
