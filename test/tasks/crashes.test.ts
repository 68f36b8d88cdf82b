import { defineTask } from 'drovermq';
import { expect, it } from 'vitest';
import { stockClients } from '../bullmq/stock.js';
import { reaches, useFleet } from '../support/fleet.js';
import { startProcess } from '../support/processes.js';

const fleet = useFleet();
const spawnWorker = (options: object) =>
  startProcess(new URL('./fixtures/worker.ts', import.meta.url), [
    JSON.stringify({ ...fleet.redis.options, ...options }),
  ]);
const queue = 'default';
const lockOf = (id: string) => `${fleet.redis.namespace}:{default}:${id}:lock`;

it("runs a killed worker's tasks again, in priority order and using no attempt", async () => {
  const producer = fleet.producer();
  const ids = await producer.enqueueMany('hang', [3, 1, 2], (priority) => ({
    queue,
    attempts: 1,
    priority: Number(priority),
  }));
  const cancelled = await producer.enqueue('hang', 0, { queue });
  const doomed = spawnWorker({ lease: '1s' });
  await expect.poll(() => doomed.records().filter(({ started }) => started)).toHaveLength(4);
  await doomed.kill();
  expect(await producer.dequeue(cancelled)).toBe('cancelling');

  const ran: unknown[] = [];
  const tasks = [defineTask({ name: 'hang', run: (n: number, ctx) => ran.push([n, ctx.attempt]) })];
  await fleet.worker({ tasks, lease: '1s', concurrency: 1 });
  await Promise.all(ids.map((id) => producer.result(id)));
  expect(ran).toEqual([
    [1, 1],
    [2, 1],
    [3, 1],
  ]);
  expect((await producer.get(ids[0]!))?.history).toMatchObject([{ type: 'orphaned', attempt: 1 }]);
  await reaches(producer, cancelled, 'cancelled');
});

it("fails an orphan instead with onOrphan: 'fail'", async () => {
  const producer = fleet.producer();
  const id = await producer.enqueue('hang', 1, { queue: 'once' });
  const doomed = spawnWorker({ lease: '1s' });
  await doomed.printed(id);
  await doomed.kill();
  await fleet.worker({ tasks: [defineTask({ name: 'hang', queue: 'once', run: () => 'ran again' })], lease: '1s' });
  await expect(producer.result(id)).rejects.toMatchObject({ code: 'TASK_FAILED', cause: { code: 'PROCESS_DIED' } });
});

it('fails a task that keeps killing workers, and not its neighbours', async () => {
  const producer = fleet.producer();
  const killer = await producer.enqueue('killer', 0, { queue });
  const neighbours = await producer.enqueueMany('innocent', [1, 2, 3], { queue, attempts: 1 });
  const ended = Promise.allSettled([killer, ...neighbours].map((id) => producer.result(id)));
  let deaths = 0;
  while ((await Promise.race([spawnWorker({ lease: '2s' }).exited, ended])) === 'SIGKILL') deaths++;

  const [fate, ...others] = await ended;
  expect(deaths).toBe(3);
  expect(fate).toMatchObject({ reason: { message: expect.stringMatching(/keeps killing its worker/) } });
  expect(others.map(({ status }) => status)).toEqual(['fulfilled', 'fulfilled', 'fulfilled']);
});

it('runs everything once while a handler blocks the event loop for three leases', async () => {
  const producer = fleet.producer();
  // Twelve slots are filled by two calls, so the second reply lies unread while the first task blocks.
  const ids = await producer.enqueueMany('block', [6000, ...Array(11).fill(0)], { queue });
  const blocked = spawnWorker({ lease: '2s', concurrency: 12 });
  await blocked.printed(ids[0]!);
  // A rescuer that claims nothing, so that the history tells whether any lease lapsed.
  await fleet.worker({ tasks: [defineTask({ name: 'block', run: () => {} })], lease: '1s', concurrency: 0 });
  for (const id of ids) expect((await reaches(producer, id, 'completed')).history).toEqual([]);
  expect(blocked.records().filter(({ started }) => started)).toHaveLength(12);
});

it.each([1, 600])('restores a lapsed lease while the handler blocks, for a job id of length %i', async (length) => {
  const { client, server, namespace } = fleet.redis;
  const jobId = 'j'.repeat(length);
  await stockClients(server.port, { prefix: namespace, name: '{default}' }).queue.add('block', 3_600_000, { jobId });
  await spawnWorker({ lease: '1s' }).printed(jobId);
  // As an outage does.
  await client.del(lockOf(jobId));
  await expect.poll(() => client.exists(lockOf(jobId))).toBe(1);
});

it('does not start a task that passed to another worker while the one before it blocked', async () => {
  const producer = fleet.producer();
  const [first, taken] = await producer.enqueueMany('block', [3000, 0], { queue });
  const blocked = spawnWorker({ lease: '2s', concurrency: 2, queues: [queue] });
  await blocked.printed(first!);
  await fleet.redis.client.set(lockOf(taken!), 'another worker');
  const last = await producer.enqueue('block', 0, { queue });
  await blocked.printed(last);
  expect(blocked.records().flatMap(({ started }) => started ?? [])).toEqual([first, last]);
});

it('takes a blocked handler for dead once it is past its timeout', async () => {
  const producer = fleet.producer();
  const id = await producer.enqueue('block', 3_600_000, { queue, timeout: 200 });
  await spawnWorker({ lease: '1s' }).printed(id);
  await fleet.worker({ tasks: [defineTask({ name: 'block', run: () => 'elsewhere' })], lease: '1s' });
  expect(await producer.result(id)).toBe('elsewhere');
});
