// Writes the fixture of stats.test.ts: `tsx test/storage/write-stats.ts`. A released fixture is never rewritten.
import * as stats from '@drover/engine/stats';
import { defineTask } from 'drovermq';
import { admin, engine, producer, saveAndExit } from './writer.js';

await admin.queues.create({ name: 'mail', concurrency: 1 });
await admin.queues.pause('mail');
await producer.enqueue(defineTask({ name: 'send', queue: 'mail', run() {} }));
const queue = await engine.queues.resolve('mail');
const recorder = new stats.StatsRecorder(engine, queue.shards[0]);
const now = Date.now();
// The first write goes into pages, and the second stays in the log.
for (const at of [now - 2 * stats.HOUR, now]) {
  const counts = recorder.countsOf('send', at);
  for (let run = 1; run <= 100; run++) {
    stats.addAt(counts, run % 10 === 0 ? stats.OUTCOME_PLACES.failed : stats.OUTCOME_PLACES.completed, 1);
    stats.countWait(counts, run * 1000);
    stats.countRun(counts, run);
  }
  await recorder.write();
}
await stats.noteBacklog(engine, queue.location);
await stats.noteNodeStart(engine, 'alpha', ['mail'], 0);
await saveAndExit('format-2-stats', { now: Date.now() });
