// What the checker needs to know of the tasks that Redis keeps.
import type { Admin, TaskFilter, TaskInfo } from 'drovermq';
import { TICK } from './checker.js';
import type { End } from './undo-rule.js';
import type { Input } from './workload.js';

const numberOf = ({ input }: TaskInfo) => (input as Input | undefined)?.n ?? TICK;

export async function findBuried(admin: Admin): Promise<Set<number>> {
  return new Set((await readAll(admin, { state: 'failed', error: 'keeps killing its worker' })).map(numberOf));
}

export async function readEnds(admin: Admin): Promise<Map<number, End>> {
  const ends = new Map<number, End>();
  for (const queue of ['flows', 'sagas']) {
    for (const state of ['failed', 'cancelled'] as const) {
      for (const run of await readAll(admin, { queue, state })) {
        ends.set(numberOf(run), { state, notUndone: run.notUndone ?? [], code: run.error?.code });
      }
    }
  }
  return ends;
}

async function readAll(admin: Admin, filter: TaskFilter): Promise<TaskInfo[]> {
  const tasks: (TaskInfo | undefined)[] = [];
  let cursor: string | undefined;
  do {
    const page = await admin.tasks.list({ ...filter, cursor, limit: 1000 });
    tasks.push(...(await Promise.all(page.items.map(({ id }) => admin.tasks.get(id)))));
    cursor = page.cursor;
  } while (cursor);
  return tasks.filter((task) => task !== undefined);
}
