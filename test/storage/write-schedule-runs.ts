// Writes the fixture of a schedule's runs: `tsx test/storage/write-schedule-runs.ts`. A released fixture is never rewritten.
import { admin, producer, saveAndExit, store } from './writer.js';

const schedule = await producer.enqueueEvery(
  { cron: '0 0 1 1 *' },
  'report',
  { year: 1n },
  { name: 'yearly', queue: 'reports' },
);
const first = await admin.schedules.runNow(schedule);
await admin.tasks.cancel(first);
await store('first', 'cancelled', first);
await store('second', 'waiting', admin.schedules.runNow(schedule));
await saveAndExit('format-2-schedule-runs', { schedule });
