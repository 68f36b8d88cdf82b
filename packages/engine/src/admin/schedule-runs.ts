import type { TaskState } from '@drover/core';
import type { Engine } from '../engine.js';
import { readSchedules } from '../schedules/record.js';
import { findTask } from '../tasks/find-task.js';
import { readTask, toDate } from '../tasks/task-reader.js';
import { visitRows } from './task-rows.js';

interface Standing {
  state: TaskState;
  attempts: number;
  startedAt?: Date;
  finishedAt?: Date;
}

/** The tasks that a schedule made last, newest first. One that is no longer stored has no state. */
export async function readRecentRuns(engine: Engine, id: string) {
  const shard = (await engine.queues.locate(id))?.shard;
  const fields = ['recent', 'lastTaskId', 'lastRunAt'] as const;
  const [stored] = shard ? (await readSchedules(engine, shard, fields, { ids: [id] })).schedules : [];
  const { recent = '', lastTaskId, lastRunAt } = stored ?? {};
  const runs = Array.from(recent.matchAll(/(\S+)@(\d+)/g), ([, taskId = '', slot]) => ({ taskId, slot }));
  // A leader of version 0.1 notes only its last run, and not that run's slot.
  if (lastTaskId && lastTaskId !== runs[0]?.taskId) runs.unshift({ taskId: lastTaskId, slot: lastRunAt });
  return Promise.all(
    runs.map(async ({ taskId, slot }) => ({
      id: taskId,
      scheduledFor: toDate(slot) ?? new Date(0),
      ...(await readStanding(engine, taskId)),
    })),
  );
}

async function readStanding(engine: Engine, id: string): Promise<Standing | undefined> {
  const address = await findTask(engine, id);
  if (!address) return undefined;
  let found: Standing | undefined;
  await visitRows(engine, address.shard, [address.jobId], { maxInput: 0 }, (row) => (found = row));
  // Retention may have left its outcome.
  found ??= await readTask(engine, address);
  return (
    found && { state: found.state, attempts: found.attempts, startedAt: found.startedAt, finishedAt: found.finishedAt }
  );
}
