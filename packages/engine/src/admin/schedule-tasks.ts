import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { pairs, script } from '../scripts/script.js';

const AT_ONCE = 200;

const scheduleTasks = script<{ waiting: number; hasMore: boolean; moved?: string[] }>('admin/schedule-tasks');

/** How many tasks removing the schedule would cancel. */
export async function countUnstartedTasks(engine: Engine, id: string): Promise<number> {
  const home = (await engine.queues.locate(id))?.shard;
  if (!home) return 0;
  for (let first = 0, total = 0; ; first += AT_ONCE) {
    const { waiting, hasMore, moved = [] } = await engine.run(scheduleTasks, home, { id, first, count: AT_ONCE });
    total += waiting;
    if (!hasMore) return total + (await countMoved(engine, home, pairs<string>(moved)));
  }
}

/** Of those that went to their key's shard. */
async function countMoved(engine: Engine, home: Shard, places: [id: string, shard: string][]): Promise<number> {
  let total = 0;
  for (const shard of (await engine.queues.find(home.queue))?.shards ?? []) {
    const left = places.filter(([, index]) => Number(index) === shard.index).map(([id]) => id);
    while (left.length > 0) total += (await engine.run(scheduleTasks, shard, { ids: left.splice(0, AT_ONCE) })).waiting;
  }
  return total;
}
