import { checkName, checkOptions, DroverError, found, parseId } from '@drover/core';
import { listNodes, type Engine } from '@drover/engine';
import { countUnstartedTasks, readRecentRuns } from '@drover/engine/admin';
import { ScheduleStore, type ScheduleInfo } from '@drover/engine/schedules';
import type { ScheduleAdmin, ScheduleRef, ScheduleReport } from './api/fleet.js';
import { findQueue, requireQueue } from './queues/lookup.js';
import { wholeId } from './tasks/short-ids.js';

export function createScheduleAdmin(engine: Engine): ScheduleAdmin {
  const store = new ScheduleStore(engine);

  async function find(ref: ScheduleRef): Promise<ScheduleInfo | undefined> {
    if (typeof ref === 'string' && parseId(ref)?.kind === 'series') return store.get(ref);
    if (typeof ref !== 'string') checkOptions(ref, ['name', 'queue'], 'the schedule');
    const name = checkName(typeof ref === 'string' ? ref : ref.name, "The schedule's id or name");
    const queues = typeof ref === 'string' ? await engine.queues.list() : [await findQueue(engine, ref.queue)];
    const ids = await Promise.all(queues.map(async (queue) => queue && store.idOf(queue.name, name)));
    const all = await Promise.all(ids.map(async (id) => (id === undefined ? undefined : store.get(id))));
    const matching = all.filter((schedule) => schedule !== undefined);
    if (matching.length === 0 && typeof ref === 'string') return store.get(await wholeId(engine, ref, 'series'));
    if (matching.length <= 1) return matching[0];
    const names = matching.map(({ queue }) => queue).join(', ');
    throw new DroverError('INVALID_ARGUMENT', `Several queues have a schedule "${name}" (${names}). Say which.`);
  }

  async function idOf(ref: ScheduleRef): Promise<string> {
    return found(await find(ref), `schedule "${typeof ref === 'string' ? ref : ref.name}"`).id;
  }

  async function toReports(schedules: ScheduleInfo[]): Promise<ScheduleReport[]> {
    const live = (await listNodes(engine)).flatMap((node) => (node.alive ? node.schedules : []));
    const declarations = new Set(live.map(({ queue, name }) => `${queue}:${name}`));
    return schedules.map(({ declared, input: _, ...schedule }) =>
      declared && !declarations.has(`${schedule.queue}:${schedule.name}`)
        ? { ...schedule, undeclared: true }
        : schedule,
    );
  }

  return {
    async list(query = {}) {
      checkOptions(query, ['queue', 'prefix', 'cursor', 'limit'], 'the query of schedules.list');
      if (query.queue !== undefined) await requireQueue(engine, query.queue);
      const { items, cursor } = await store.list(query);
      return { items: await toReports(items), cursor };
    },
    async get(ref) {
      const schedule = await find(ref);
      if (!schedule) return undefined;
      const [[report], waiting, recentRuns] = await Promise.all([
        toReports([schedule]),
        countUnstartedTasks(engine, schedule.id),
        readRecentRuns(engine, schedule.id),
      ]);
      return report && { ...report, input: schedule.input, waiting, recentRuns };
    },
    pause: async (ref) => store.pause(await idOf(ref)),
    resume: async (ref) => store.resume(await idOf(ref)),
    runNow: async (ref) => store.runNow(await idOf(ref)),
    async remove(ref) {
      return { cancelled: (await store.remove(await idOf(ref))).cancelled };
    },
  };
}
