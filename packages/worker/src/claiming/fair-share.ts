import type { ShardState } from './shard-state.js';

/**
 * Shares slots between busy queues in proportion to their weights, by stride scheduling: each slot goes to the shard
 * that is furthest behind, and moves it on by the inverse of its weight. None starves, and an idle one saves no credit.
 */
export class FairShare {
  private readonly positions = new Map<ShardState, number>();
  /** The position of the busy shard that was last furthest behind. One that was idle joins from there. */
  private rear = 0;

  /** How `slots` would be shared now. `ceilingOf` is the most that a shard can use. Nothing is charged yet. */
  divide(slots: number, busy: ShardState[], ceilingOf: (state: ShardState) => number): Map<ShardState, number> {
    const grants = new Map<ShardState, number>();
    const contenders = busy
      .map((state) => ({ state, ceiling: ceilingOf(state), granted: 0, at: Math.max(this.at(state), this.rear) }))
      .filter(({ ceiling }) => ceiling > 0);
    if (contenders.length === 0) return grants;
    for (const { state, at } of contenders) this.positions.set(state, at);
    this.rear = Math.min(...contenders.map(({ at }) => at));

    const step = contenders.length === 1 ? slots : 1;
    for (let left = slots; left > 0; left -= step) {
      let next;
      for (const other of contenders) if (other.granted < other.ceiling && (!next || other.at < next.at)) next = other;
      if (!next) break;
      next.granted = Math.min(next.ceiling, next.granted + step);
      next.at = this.at(next.state) + next.granted * stride(next.state);
      grants.set(next.state, next.granted);
    }
    return grants;
  }

  /** A negative count gives back what a shard was offered and did not fill. */
  charge(state: ShardState, slots: number): void {
    this.positions.set(state, this.at(state) + slots * stride(state));
  }

  private at(state: ShardState): number {
    return this.positions.get(state) ?? 0;
  }
}

function stride({ shard, handlers }: ShardState): number {
  return shard.count / handlers.weight;
}
