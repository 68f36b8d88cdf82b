import { defineQueue, defineTask, type WorkerOptions } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { newPool } from '../../packages/pool/test/support.js';
import { reaches, useFleet } from '../support/fleet.js';
import { charge, spin } from './fixtures/never-repeat.js';

const fleet = useFleet();
const module = new URL('fixtures/never-repeat.ts', import.meta.url);

async function storeQueue(onOrphan: 'fail' | 'retry') {
  const queue = defineQueue({ name: 'payments', onOrphan });
  await (await fleet.worker({ tasks: [defineTask({ name: 'other', queue, run() {} })] })).stop();
}

/** A worker begins a sweep only once it has read the reply to the one before. */
async function nextSweepBegins() {
  const key = `${fleet.redis.namespace}:own:{payments}:swept`;
  await fleet.redis.client.del(key);
  await expect.poll(() => fleet.redis.client.exists(key)).toBe(1);
}

describe.each(['fail', 'retry'] as const)("a task that names a queue stored with onOrphan: '%s'", (onOrphan) => {
  async function begin(how: 'wait' | 'exit', options: WorkerOptions, storedAtStart = onOrphan) {
    await storeQueue(storedAtStart);
    const worker = await fleet.worker({ ...options, shutdownTimeout: 50 });
    const producer = fleet.producer();
    const id = await producer.enqueue(charge, how);
    if (how === 'wait') await expect.poll(async () => (await producer.get(id))?.progress).toBe('begun');
    /** `otherwise` is its state where it may repeat. */
    async function ends(code: string, otherwise: string) {
      const { error } = await reaches(producer, id, onOrphan === 'fail' ? 'failed' : otherwise);
      if (onOrphan === 'fail') expect(error?.code).toBe(code);
    }
    return { worker, producer, id, ends };
  }

  test.each([
    ['on a worker', () => ({ tasks: [charge] })],
    ['in a pool', () => ({ pools: [newPool({ module })] })],
  ])('at shutdownTimeout %s', async (_, where) => {
    const { worker, ends } = await begin('wait', where());
    await worker.stop();
    await ends('STOPPED', 'waiting');
  });

  test('when that was stored after its worker had started', async () => {
    const before = onOrphan === 'fail' ? 'retry' : 'fail';
    const { worker, ends } = await begin('wait', { tasks: [charge], lease: '2s' }, before);
    await storeQueue(onOrphan);
    await nextSweepBegins();
    await nextSweepBegins();
    await worker.stop();
    await ends('STOPPED', 'waiting');
  });

  test('when its pool alone is stopped', async () => {
    const pool = newPool({ module });
    const { ends } = await begin('wait', { pools: [pool] });
    await pool.stop({ timeout: 100 });
    await ends('STOPPED', 'waiting');
  });

  test('when its process dies', async () => {
    const { ends } = await begin('exit', { pools: [newPool({ module })] });
    await ends('PROCESS_DIED', 'retrying');
  });

  test('when its process is killed because of another task', async () => {
    const pool = newPool({ module, strategy: 'round-robin', killGrace: 50 });
    const { producer, ends } = await begin('wait', { pools: [pool] });
    await reaches(producer, await producer.enqueue(spin), 'failed');
    await ends('PROCESS_DIED', 'running');
  });
});
