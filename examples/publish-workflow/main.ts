// An article is outlined, drafted twice and approved. Publishing fails, and the run goes on at that step.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAdmin, createProducer, createWorker } from 'drovermq';
import { publish, site } from './tasks.js';

const worker = createWorker({ tasks: [publish] });
const producer = createProducer();
const admin = createAdmin();
await worker.start();

/** What an editor's page would do: show the draft that waits, and send the answer. */
async function review(id: string, round: number, changes?: string) {
  const isWaiting = async () => (await producer.get(id))?.waitingFor?.some(({ path }) => path === `approval ${round}`);
  while (!(await isWaiting())) await sleep(20);
  console.log(`  editor: read "${(await producer.data(id))?.[`draft ${round}`] as string}"`);
  // A double click. The key drops the second signal, which would otherwise answer for the next round.
  const click = () => producer.signal(publish, id, 'review', { by: 'ada', changes }, { idempotencyKey: round });
  await Promise.all([click(), click()]);
}

try {
  console.log('An article, while the site is closed:');
  site.isOpen = false;
  const id = await producer.enqueue(publish, { topic: 'sheep' });
  await review(id, 1, 'a shorter one');
  await review(id, 2);
  await assert.rejects(producer.result(id, { timeout: '30s' }), /closed for maintenance/);

  console.log('It failed at its last step. Going on there asks neither the model nor the editor again:');
  site.isOpen = true;
  await admin.tasks.retryStep(id);
  console.log('  result:', await producer.result(id, { timeout: '30s' }));
} finally {
  await Promise.all([worker.stop(), producer.close(), admin.close()]);
}
