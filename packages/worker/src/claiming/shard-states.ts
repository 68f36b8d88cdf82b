import type { Shard } from '@drover/engine';
import type { ShardState } from './shard-state.js';

/** Every shard that this worker has served, indexed so that nothing which happens for each task has to walk them all. */
export class ShardStates implements Iterable<ShardState> {
  readonly ready = new Set<ShardState>();
  readonly blocked = new Set<ShardState>();
  /** Those with a call in flight. */
  readonly calling = new Set<ShardState>();
  private readonly byPrefix = new Map<string, ShardState>();
  private readonly byQueue = new Map<string, ShardState[]>();

  /** `onChange` is told of a new shard, and whenever a shard's `work` or `isStalled` has changed. */
  constructor(private readonly onChange: (state: ShardState) => void) {}

  [Symbol.iterator](): Iterator<ShardState> {
    return this.byPrefix.values();
  }

  add(state: ShardState): void {
    const { own, queue } = state.shard;
    this.byPrefix.set(own, state);
    this.byQueue.set(queue, [...this.ofQueue(queue), state]);
    state.watch(() => {
      include(this.ready, state, state.work === 'ready');
      include(this.blocked, state, state.work === 'blocked');
      this.onChange(state);
    });
  }

  of({ own }: Shard): ShardState | undefined {
    return this.byPrefix.get(own);
  }

  ofQueue(queue: string): readonly ShardState[] {
    return this.byQueue.get(queue) ?? [];
  }
}

function include(set: Set<ShardState>, state: ShardState, belongs: boolean): void {
  if (belongs) set.add(state);
  else set.delete(state);
}
