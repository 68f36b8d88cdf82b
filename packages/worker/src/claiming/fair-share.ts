import type { Feed } from './shard-state.js';

/**
 * Shares slots between busy queues in proportion to their weights, by stride scheduling: each slot goes to the feed
 * that is furthest behind, and moves it on by the inverse of its weight. None starves, and an idle one saves no credit.
 */
export class FairShare {
  private clock = 0;

  /** How `slots` would be shared now. `ceilings` is the most that each feed can use. Nothing is charged yet. */
  divide(slots: number, ceilings: ReadonlyMap<Feed, number>): Map<Feed, number> {
    const grants = new Map<Feed, number>();
    const contenders = [...ceilings].filter(([, ceiling]) => ceiling > 0);
    if (contenders.length === 0) return grants;
    for (const [feed] of contenders) feed.pass = Math.max(feed.pass, this.clock);
    this.clock = Math.min(...contenders.map(([feed]) => feed.pass));

    const step = contenders.length === 1 ? slots : 1;
    const passOf = (feed: Feed) => feed.pass + (grants.get(feed) ?? 0) * stride(feed);
    for (let left = slots; left > 0; left -= step) {
      let next: [Feed, number] | undefined;
      for (const contender of contenders) {
        const [feed, ceiling] = contender;
        if ((grants.get(feed) ?? 0) < ceiling && (!next || passOf(feed) < passOf(next[0]))) next = contender;
      }
      if (next) grants.set(next[0], Math.min(next[1], (grants.get(next[0]) ?? 0) + step));
    }
    return grants;
  }

  /** A negative count gives back what a feed was offered and did not fill. */
  charge(feed: Feed, slots: number): void {
    feed.pass += slots * stride(feed);
  }
}

function stride({ shard, menu }: Feed): number {
  return shard.count / menu.weight;
}
