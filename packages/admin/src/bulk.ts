import type { TaskState } from '@drover/core';
import type { Engine, OutboxRelay, StoredQueue } from '@drover/engine';
import { CHANGES, TaskChanges, TaskWalk, type Change, type TaskRow } from '@drover/engine/admin';
import type { BulkOptions, BulkOutcome } from './api-tasks.js';
import { matches, toScope, type Search } from './task-filter.js';

/** Changes to many tasks, one bounded step after another. */
export class Bulk {
  readonly changes: TaskChanges;

  constructor(
    private readonly engine: Engine,
    private readonly outbox: OutboxRelay,
  ) {
    this.changes = new TaskChanges(engine, outbox);
  }

  async run(
    action: Change,
    search: Search,
    { dryRun, within = Infinity, cursor, signal, onProgress }: BulkOptions & { within?: number } = {},
  ): Promise<BulkOutcome> {
    const deadline = performance.now() + within;
    const states = search.states.filter((state) => CHANGES[action].some((other) => other === state));
    const walk = await TaskWalk.open(this.engine, { ...toScope({ ...search, states }), changing: !dryRun }, cursor);
    const select = (row: TaskRow) =>
      !isSpared(row, action, walk.startedAt) && matches(search, row) ? row.address : undefined;
    const outcome = { matched: 0, changed: 0 };
    do {
      const tasks = (await walk.step(select)).map(({ item }) => item);
      const changed = dryRun ? 0 : await this.changes.applyToStep(action, states, walk, tasks);
      outcome.changed += changed;
      outcome.matched += walk.willReturn ? changed : tasks.length;
      onProgress?.({ ...outcome });
    } while (!walk.done && !signal?.aborted && performance.now() < deadline);
    return walk.done ? outcome : { ...outcome, cursor: walk.cursor() };
  }

  /** Deletes a queue's tasks in these states, and passes on whatever it still owes to other queues. */
  async clear(queue: StoredQueue, action: 'delete' | 'evict', states: TaskState[]): Promise<number> {
    const { changed } = await this.run(action, { queues: [queue], states, needsInput: false, tests: [] });
    await Promise.all(queue.shards.map((shard) => this.outbox.relay(shard)));
    return changed;
  }
}

/** Spares a task that has arrived since the change began, or has had the change already and come back. */
function isSpared(row: TaskRow, action: Change, began: number): boolean {
  // Each would bring the next, without end.
  if (row.repeats && row.state === 'scheduled' && action !== 'evict') return true;
  if (action === 'cancel' && row.cancelling) return true;
  // Another client's job has the times of that client's clock.
  if (row.id !== row.address.jobId) return false;
  const hasRunSince = Number(row.startedAt) > began;
  return row.enqueuedAt.getTime() > began || (hasRunSince && (action === 'retry' || action === 'runNow'));
}
