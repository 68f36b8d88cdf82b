import { checkBoolean, checkOptions, defineQueue, DroverError, TASK_STATES, toRetention } from '@drover/core';
import { DEFAULT_SETTINGS, listNodes, overrideSettings, readSettings, setQueueHold } from '@drover/engine';
import type { Engine, QueueSettings, StoredQueue } from '@drover/engine';
import { countQueue, forgetCatalog, forgetQueue, setPaused } from '@drover/engine/admin';
import { ScheduleStore } from '@drover/engine/schedules';
import { DRAINED_STATES, type QueueAdmin, type QueueChanges } from '../api/queues.js';
import { UNFINISHED_STATES } from '../api/tasks.js';
import { beginReading } from '../explain/reading.js';
import type { Bulk } from '../tasks/bulk.js';
import { KEPT, LIMITS, toLimitChange } from './limits.js';
import { reportQueue, reportQueues } from './report.js';
import { findQueue, requireQueue } from './lookup.js';
import { createTaskSearch } from '../tasks/search.js';

const FINISHED = TASK_STATES.filter((state) => !UNFINISHED_STATES.includes(state));
const CHANGE_OPTIONS = [...LIMITS, 'keep'];
const DELETE_PASSES = 5;

export function createQueueAdmin(engine: Engine, bulk: Bulk): QueueAdmin {
  const report = async (queue: StoredQueue) => reportQueue(engine, queue, await beginReading(engine, [queue]));

  async function update(queue: StoredQueue, changes: QueueChanges) {
    const { set, clear } = toLimitChange(changes);
    const { code, operator } = await readSettings(engine, queue);
    const { keep } = changes;
    const retention = keep === undefined || keep === null ? {} : toRetentions(keep, { ...code, ...operator });
    const cleared = KEPT.filter(([state]) => keep === null || (keep && keep[state] === null)).map(([, name]) => name);
    await overrideSettings(engine, queue, { ...set, ...retention }, [...clear, ...cleared]);
    return report(queue);
  }

  async function refuseUnlessIdle(queue: StoredQueue): Promise<void> {
    const { name, counts, schedules } = await report(queue);
    const tasks = UNFINISHED_STATES.reduce((total, state) => total + counts[state], 0);
    if (tasks + schedules > 0) {
      const message = `Queue "${name}" still has work (unfinished tasks: ${tasks}, schedules: ${schedules}). Let it finish, or force the delete to cancel it.`;
      throw new DroverError('CONFLICT', message);
    }
    const runs = await createTaskSearch(engine).count({ queue: name, needsAttention: true });
    if (runs === 0) return;
    const message = `Queue "${name}" has workflow runs that need attention (${runs}). Retry or delete them, or force the delete.`;
    throw new DroverError('CONFLICT', message);
  }

  /** Tasks can move on, or arrive, behind a pass. */
  async function emptyAndForget(queue: StoredQueue, force: boolean): Promise<void> {
    for (let pass = 0; pass < DELETE_PASSES; pass++) {
      if (force) await new ScheduleStore(engine).removeAll(queue.name);
      else await refuseUnlessIdle(queue);
      await bulk.clear(queue, force ? 'evict' : 'delete', force ? [...TASK_STATES] : FINISHED);
      await bulk.purgeFanOuts(queue);
      if (await forgetQueue(engine, queue)) return;
    }
    throw new DroverError('CONFLICT', `Tasks keep arriving in queue "${queue.name}". Stop its producers first.`);
  }

  return {
    list: () => reportQueues(engine),
    async get(name) {
      const queue = await findQueue(engine, name);
      return queue && report(queue);
    },
    explain: async (name) => (await report(await requireQueue(engine, name))).reasons,
    async create(given) {
      const options = typeof given === 'string' ? { name: given } : given;
      checkOptions(options, ['name', 'shards', 'bullmq', ...CHANGE_OPTIONS], 'the options of queues.create');
      const definition = defineQueue(options);
      if (await findQueue(engine, definition.name)) {
        throw new DroverError('CONFLICT', `The queue "${definition.name}" exists already.`);
      }
      // A queue that is only named may still get its shards from a definition in code.
      const isPlaced = options.shards !== undefined || options.bullmq !== undefined;
      return update(await engine.queues.register(isPlaced ? definition : definition.name), options);
    },
    async update(name, changes) {
      checkOptions(changes, CHANGE_OPTIONS, 'the changes to a queue');
      return update(await requireQueue(engine, name), changes);
    },
    pause: async (name) => setPaused(engine, await requireQueue(engine, name), true),
    resume: async (name) => setPaused(engine, await requireQueue(engine, name), false),
    endHold: async (name) => setQueueHold(engine, (await requireQueue(engine, name)).shards),
    async drain(name, options = {}) {
      checkOptions(options, ['selection'], 'the options of queues.drain');
      return bulk.clear(await requireQueue(engine, name), 'delete', DRAINED_STATES, options.selection);
    },
    async delete(name, options = {}) {
      checkOptions(options, ['force'], 'the options of queues.delete');
      const force = checkBoolean(options.force ?? false, 'force');
      const queue = await requireQueue(engine, name);
      const mustPause = force && !(await countQueue(engine, queue)).paused;
      if (mustPause) await setPaused(engine, queue, true);
      try {
        await emptyAndForget(queue, force);
      } catch (error) {
        if (mustPause) await setPaused(engine, queue, false);
        throw error;
      }
      // A node that still serves it brings it back, and does not describe its tasks again.
      const serving = (await listNodes(engine)).filter(
        ({ alive, queues }) => alive && queues.some((part) => part.name === name),
      );
      if (serving.length > 0) return { servedBy: [...new Set(serving.map((node) => node.name))].sort() };
      await forgetCatalog(engine, name);
      return undefined;
    },
  };
}

/** What an operator leaves out stays as it is now. */
function toRetentions(keep: NonNullable<QueueChanges['keep']>, current: QueueSettings): QueueSettings {
  if (keep !== false) checkOptions(keep, ['completed', 'failed'], 'keep');
  const settings: QueueSettings = {};
  for (const [state, name] of KEPT) {
    const given = keep && keep[state];
    if (given !== undefined && given !== null) {
      settings[name] = toRetention(given, current[name] ?? DEFAULT_SETTINGS[name], `keep.${state}`);
    }
  }
  return settings;
}
