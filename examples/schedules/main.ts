// Two replicas of one service. Both declare the schedule and both start the singleton, yet nothing happens twice.
import { setTimeout as sleep } from 'node:timers/promises';
import { createProducer, createSingleton, createWorker, defineSchedule, defineTask } from 'drovermq';

const namespace = 'example-schedules';

const heartbeat = defineTask({
  name: 'heartbeat',
  run: (_, ctx) => console.log(`heartbeat for ${ctx.scheduledFor.toISOString()}`),
});
const everyHalfSecond = defineSchedule({ name: 'heartbeat', every: '500ms', task: heartbeat });

async function startReplica(name: string) {
  const worker = createWorker({ namespace, name, tasks: [heartbeat], schedules: [everyHalfSecond] });
  const poller = createSingleton({ namespace, name: 'poller', ping: '100ms', interval: '400ms' }, async (lease) => {
    console.log(`${name} polls, with fence ${lease.fence}`);
    await sleep(100, undefined, { signal: lease.signal });
  });
  await Promise.all([worker.start(), poller.start()]);
  return { stop: () => Promise.all([worker.stop(), poller.stop()]) };
}

const first = await startReplica('replica-1');
const second = await startReplica('replica-2');

const producer = createProducer({ namespace });
const mornings = await producer.enqueueEvery({ cron: '0 8 * * 1-5', timezone: 'Europe/Oslo' }, heartbeat);
console.log(`the next weekday morning in Oslo is ${(await producer.get(mornings))?.nextRunAt?.toISOString()}`);

await sleep(1600);
console.log('replica-1 stops, and replica-2 carries on');
await first.stop();
await sleep(2000);

await producer.dequeue(mornings);
await producer.dequeue({ schedule: 'heartbeat' });
await Promise.all([second.stop(), producer.close()]);
