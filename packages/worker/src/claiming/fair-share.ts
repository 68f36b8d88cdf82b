import { Heap, type HeapItem } from './heap.js';
import type { ShardState } from './shard-state.js';

interface Runner extends HeapItem {
  readonly state: ShardState;
  /** Decides between equal positions. */
  order: number;
  position: number;
  /** Set while the shard is busy. */
  lane: Lane | undefined;
}

/** Busy shards that draw on the same capacity, so that one look tells whether any of them can take a slot. */
interface Lane {
  readonly key: unknown;
  readonly runners: Heap<Runner>;
  /** During `divide`: how many more slots they can use together. */
  room: number;
}

/** What a shard may claim in its next call. */
export interface Grant {
  slots: number;
  prefetch: number;
}

/**
 * When several shards are busy, the heaviest prefetches this many tasks in a call, and the others in proportion. The tasks
 * of a call start in a row, so more would make the shares uneven.
 */
const PREFETCH_STEP = 12;

/**
 * Shares slots between busy queues in proportion to their weights, by stride scheduling: each slot goes to the shard
 * that is furthest behind, and moves it on by the inverse of its weight. None starves, and an idle one saves no credit.
 */
export class FairShare {
  private readonly runners = new Map<ShardState, Runner>();
  private readonly lanes = new Map<unknown, Lane>();
  /** The position of the busy shard that was last furthest behind. One that was idle joins from there. */
  private rear = 0;
  private shortestStride = Infinity;
  private lastOrder = 0;

  /** `ceilingOf` is the most slots that a shard can use. It must be the same for all the shards of a lane. */
  constructor(
    private readonly ceilingOf: (state: ShardState) => number,
    private readonly prefetchCeilingOf: (state: ShardState, hasSlot: boolean) => number,
  ) {}

  /** Only a busy shard is given slots. */
  setBusy(state: ShardState, isBusy: boolean): void {
    const runner = this.runnerOf(state);
    const { lane } = runner;
    if (lane && !isBusy) {
      runner.lane = undefined;
      lane.runners.remove(runner);
      if (lane.runners.size === 0) this.lanes.delete(lane.key);
    } else if (!lane && isBusy) {
      const key = laneKey(state);
      this.shortestStride = Math.min(this.shortestStride, stride(state));
      runner.lane = this.lanes.get(key) ?? { key, runners: new Heap(isBehind), room: 0 };
      runner.lane.runners.add(runner);
      this.lanes.set(key, runner.lane);
    }
  }

  /** How `slots` and then `prefetch` would be shared now, the shard that is furthest behind first. Nothing is charged yet. */
  divide(slots: number, prefetch: number): ReadonlyMap<ShardState, Grant> {
    let busy = 0;
    let contenders = 0;
    for (const lane of this.lanes.values()) {
      lane.room = this.ceilingOf((lane.runners.first as Runner).state);
      busy += lane.runners.size;
      if (lane.room > 0) contenders += lane.runners.size;
    }
    let next = this.furthestBehind(1);
    // A pool is full for as long as tasks are prefetched for it, and its shards move on all the same.
    const last = next ?? this.furthestBehind(0);
    if (last) this.rear = Math.max(this.rear, last.position);
    if (!last || slots + prefetch === 0) return NO_GRANTS;

    const grants = new Map<ShardState, Grant>();
    const starts: [Runner, number][] = [];
    const grant = (runner: Runner, kind: keyof Grant, count: number) => {
      const { state } = runner;
      const position = Math.max(runner.position, this.rear);
      let granted = grants.get(state);
      if (!granted) {
        grants.set(state, (granted = { slots: 0, prefetch: 0 }));
        starts.push([runner, position]);
      }
      granted[kind] += count;
      move(runner, position + count * stride(state));
    };

    for (let left = slots; next && left > 0; next = this.furthestBehind(1)) {
      const lane = next.lane as Lane;
      const count = contenders === 1 ? Math.min(left, lane.room) : 1;
      grant(next, 'slots', count);
      lane.room -= count;
      left -= count;
    }
    // It ends at a shard that cannot prefetch its share, since the others' tasks would keep that one from the slots.
    for (let left = prefetch; left > 0;) {
      const runner = this.furthestBehind(0) as Runner;
      const granted = grants.get(runner.state);
      if (granted?.prefetch) break;
      const step = busy === 1 ? left : Math.ceil((PREFETCH_STEP * this.shortestStride) / stride(runner.state));
      const count = Math.min(left, step, this.prefetchCeilingOf(runner.state, Boolean(granted?.slots)));
      if (count === 0) break;
      grant(runner, 'prefetch', count);
      left -= count;
    }
    for (const [runner, position] of starts) move(runner, position);
    return grants;
  }

  /** A negative count gives back what a shard was offered and did not fill. */
  charge(state: ShardState, slots: number): void {
    if (slots === 0) return;
    const runner = this.runnerOf(state);
    move(runner, runner.position + slots * stride(state));
  }

  /** Shards that wake together are level, and the first of them may get the only permit. So they take turns at being first. */
  yieldTies(state: ShardState): void {
    const runner = this.runnerOf(state);
    runner.order = this.lastOrder++;
    runner.lane?.runners.reorder(runner);
  }

  /** Among the lanes that can use at least so many slots. */
  private furthestBehind(leastRoom: 0 | 1): Runner | undefined {
    let found: Runner | undefined;
    for (const { runners, room } of this.lanes.values()) {
      const first = runners.first as Runner;
      if (room >= leastRoom && (!found || isBehind(first, found))) found = first;
    }
    return found;
  }

  private runnerOf(state: ShardState): Runner {
    let runner = this.runners.get(state);
    if (!runner) {
      runner = { state, order: this.lastOrder++, position: 0, lane: undefined, heapIndex: 0 };
      this.runners.set(state, runner);
    }
    return runner;
  }
}

const NO_GRANTS: ReadonlyMap<ShardState, Grant> = new Map();

/** What limits a shard besides the slots: nothing, one pool, or its queue's own mix of pools. */
function laneKey({ handlers }: ShardState): unknown {
  if (handlers.hasLocal) return undefined;
  return handlers.capacities.length === 1 ? handlers.capacities[0] : handlers;
}

function isBehind(a: Runner, b: Runner): boolean {
  return a.position === b.position ? a.order < b.order : a.position < b.position;
}

function move(runner: Runner, position: number): void {
  runner.position = position;
  runner.lane?.runners.reorder(runner);
}

function stride({ shard, handlers }: ShardState): number {
  return shard.count / handlers.weight;
}
