import type { ShardState } from './shard-state.js';

/**
 * Shares slots between busy queues in proportion to their weights, by stride scheduling: each slot goes to the shard
 * that is furthest behind, and moves it on by the inverse of its weight. None starves, and an idle one saves no credit.
 */
export class FairShare {
  private clock = 0;

  /** How `slots` would be shared now. `ceilings` is the most that each shard can use. Nothing is charged yet. */
  divide(slots: number, ceilings: ReadonlyMap<ShardState, number>): Map<ShardState, number> {
    const grants = new Map<ShardState, number>();
    const contenders = [...ceilings].filter(([, ceiling]) => ceiling > 0);
    if (contenders.length === 0) return grants;
    for (const [state] of contenders) state.pass = Math.max(state.pass, this.clock);
    this.clock = Math.min(...contenders.map(([state]) => state.pass));

    const step = contenders.length === 1 ? slots : 1;
    const passOf = (state: ShardState) => state.pass + (grants.get(state) ?? 0) * stride(state);
    for (let left = slots; left > 0; left -= step) {
      let next: [ShardState, number] | undefined;
      for (const contender of contenders) {
        const [state, ceiling] = contender;
        if ((grants.get(state) ?? 0) < ceiling && (!next || passOf(state) < passOf(next[0]))) next = contender;
      }
      if (next) grants.set(next[0], Math.min(next[1], (grants.get(next[0]) ?? 0) + step));
    }
    return grants;
  }

  /** A negative count gives back what a shard was offered and did not fill. */
  charge(state: ShardState, slots: number): void {
    state.pass += slots * stride(state);
  }
}

function stride({ shard, handlers }: ShardState): number {
  return shard.count / handlers.weight;
}
