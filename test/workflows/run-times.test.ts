import { createAdmin, createPool, type WorkerOptions } from 'drovermq';
import { Registry } from 'prom-client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';
import { NAP, napping } from './fixtures/napping.js';

const fleet = useFleet();

function openAdmin() {
  const admin = createAdmin(fleet.redis.options);
  onTestFinished(() => admin.close());
  return admin;
}

const HOSTS: Record<string, () => WorkerOptions> = {
  'on a worker': () => ({ tasks: [napping] }),
  'in a pool': () => ({
    pools: [createPool({ name: 'naps', module: new URL('./fixtures/napping.ts', import.meta.url), size: 1 })],
  }),
};

describe.each(Object.entries(HOSTS))('%s', (_, code) => {
  test.each([
    ['completed', 'task finished'],
    ['failed', 'task failed'],
    ['cancelled', 'task cancelled'],
  ] as const)('a run that ends %s has the start and the duration of all its turns', async (state, message) => {
    const [producer, admin, registry] = [fleet.producer(), openAdmin(), new Registry()];
    const lines = new Map<string, object>();
    const note = (fields: object, line: string) => void lines.set(line, fields);
    const logger = { debug() {}, info: note, warn: note, error: note };
    const worker = await fleet.worker({ ...code(), logger, registry });
    const ends = worker.seen(`task:${state}`);
    const id = await producer.enqueue(napping, state === 'failed');
    await expect.poll(() => producer.get(id)).toMatchObject({ state: 'suspended', position: ['go'] });
    const { startedAt, trace = [] } = (await producer.get(id))!;
    expect(Number(startedAt)).toBeLessThanOrEqual(trace[0]!.finishedAt - NAP / 2);

    await (state === 'cancelled' ? producer.dequeue(id) : producer.signal(id, 'go'));
    const info = await reaches(producer, id, state);
    expect(info.startedAt).toEqual(startedAt);
    expect((await admin.tasks.list({ state })).items).toMatchObject([{ id, startedAt }]);

    await expect.poll(() => ends).toHaveLength(1);
    const { duration } = ends[0]!;
    expect(duration).toBeGreaterThanOrEqual(NAP);
    expect(duration).toBeLessThanOrEqual(Number(info.finishedAt) - Number(startedAt) + 1);
    expect(lines.get(message)).toMatchObject({ id, duration });
    const { values } = await registry.getSingleMetric('drover_task_duration_seconds')!.get();
    expect(values.slice(-2)).toMatchObject([
      { metricName: 'drover_task_duration_seconds_sum', value: duration / 1000 },
      { metricName: 'drover_task_duration_seconds_count', value: 1 },
    ]);
  });
});

test('a run that starts over has a new start', async () => {
  const [producer, admin] = [fleet.producer(), openAdmin()];
  const failures = (await fleet.worker({ tasks: [napping] })).seen('task:failed');
  const id = await producer.enqueue(napping, true);
  for (let signals = 0; signals < 2; signals++) await producer.signal(id, 'go');
  const first = await reaches(producer, id, 'failed');
  await admin.queues.pause('default');
  await admin.tasks.retry(id);
  expect(await producer.get(id)).not.toHaveProperty('startedAt');
  await admin.queues.resume('default');

  await expect.poll(() => failures).toHaveLength(2);
  const { startedAt, finishedAt } = (await producer.get(id))!;
  expect(Number(startedAt)).toBeGreaterThanOrEqual(Number(first.finishedAt));
  expect(failures[1]!.duration).toBeGreaterThanOrEqual(NAP);
  expect(failures[1]!.duration).toBeLessThanOrEqual(Number(finishedAt) - Number(startedAt) + 1);
});

test('a run that goes on at its failed step keeps its start', async () => {
  const [producer, admin] = [fleet.producer(), openAdmin()];
  const failures = (await fleet.worker({ tasks: [napping] })).seen('task:failed');
  const id = await producer.enqueue(napping, true);
  await producer.signal(id, 'go');
  const { startedAt } = await reaches(producer, id, 'failed');
  await admin.tasks.retryStep(id);
  await expect.poll(() => failures).toHaveLength(2);
  expect(await producer.get(id)).toMatchObject({ startedAt, waitingFor: [] });
  expect(failures[1]!.duration).toBeGreaterThanOrEqual(NAP);
});
