// An application's side of Drover. The tasks are in tasks.ts, and two worker processes run them.
import assert from 'node:assert/strict';
import type { DroverError, Producer } from 'drovermq';
import type { Fleet } from './fleet.js';
import { callFlakyService, exportArchive, heartbeat, order, remind, sum } from './tasks.js';

const chapter = (title: string) => console.log(`\n${title}`);
const say = (text: string) => console.log(`  → ${text}`);

export async function tour(producer: Producer, fleet: Fleet): Promise<void> {
  const failureOf = (id: string) =>
    producer.result(id).then(
      () => assert.fail(`Task ${id} was not meant to complete.`),
      (error: DroverError) => error,
    );

  chapter('1. Run a task now, and wait for its result');
  const total = await producer.result(await producer.enqueue(sum, { x: 20, y: 22 }));
  say(`20 + 22 = ${total}`);

  chapter('2. Run one later');
  const reminder = await producer.enqueueIn('1s', remind, { about: 'the tea' });
  say(`it is due at ${(await producer.get(reminder))?.nextRunAt?.toISOString() ?? 'once'}`);
  say(`it ran at    ${(await producer.result(reminder)).sentAt.toISOString()}`);

  chapter('3. One that fails is retried');
  say(await producer.result(await producer.enqueue(callFlakyService)));

  chapter('4. Cancel by UUID, before it starts or while it runs');
  const tomorrow = await producer.enqueueIn('1d', remind, { about: 'nothing, as it turns out' });
  say(`before it starts: ${await producer.dequeue(tomorrow)}`);
  const started = fleet.next(({ msg, task }) => msg === 'task started' && task === exportArchive.name);
  const archive = await producer.enqueue(exportArchive);
  await started;
  say(`while it runs: ${await producer.dequeue(archive)}`);
  say(`its result rejects with ${(await failureOf(archive)).code}`);

  chapter('5. Repeat on a schedule: one task for each slot, however many workers there are');
  const series = await producer.enqueueEvery('500ms', heartbeat, undefined, { name: 'tour-heartbeat' });
  for (let beat = 0; beat < 3; beat++) {
    await fleet.next(({ msg, task }) => msg === 'task finished' && task === heartbeat.name);
  }
  say(`three runs, and then the series is ${await producer.dequeue(series)}`);

  chapter('6. A singleton: both workers want to run it, and one at a time does');
  for (let run = 0; run < 3; run++) {
    const { from, fence } = await fleet.next(({ msg }) => msg === 'singleton ran');
    say(`${from} holds it, with fence ${String(fence)}`);
  }

  chapter('7. A workflow: shipping fails, so the steps before it are undone, latest first');
  const lines = [
    { sku: 'tent', price: 320 },
    { sku: 'stove', price: 80 },
  ];
  const run = await producer.enqueue(order, { number: 'A-1042', country: 'AQ', lines });
  const { code } = await failureOf(run);
  say(`its result rejects with ${code}, and its trace reads:`);
  for (const { path, type, status } of (await producer.get(run))?.trace ?? []) {
    if (type === 'step') console.log(`    ${status.padEnd(10)} ${path}`);
  }
}
