import { createPool } from 'drovermq';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';
import { endlessUndo } from './fixtures/orders.js';

const fleet = useFleet();

function locally(printed: string[]) {
  const spy = vi.spyOn(console, 'log').mockImplementation((line) => void printed.push(line));
  onTestFinished(() => spy.mockRestore());
  return { tasks: [endlessUndo] };
}

function inPool(printed: string[]) {
  const module = new URL('fixtures/orders.ts', import.meta.url);
  const pool = createPool({ name: 'orders', module, size: 1, logger: false });
  pool.on('process:output', ({ text }) => printed.push(text.trim()));
  return { pools: [pool] };
}

describe.each([
  ['on a worker', locally],
  ['in a pool', inPool],
])('the undo of a cancelled run %s', { timeout: 60_000 }, (_, place) => {
  async function startUndoing() {
    const printed: string[] = [];
    const worker = await fleet.worker({ ...place(printed), lease: '2s' });
    const producer = fleet.producer();
    const id = await producer.enqueue(endlessUndo);
    await reaches(producer, id, 'suspended');
    await producer.dequeue(id);
    await expect.poll(async () => (await producer.get(id))?.logs).toEqual(['undoing']);
    return { worker, id, printed };
  }

  test('is aborted when the worker stops', async () => {
    const { worker, printed } = await startUndoing();
    await worker.stop();
    await expect.poll(() => printed).toContain('undo aborted: STOPPED');
  });

  test('is aborted when the lease is lost', async () => {
    const { id, printed } = await startUndoing();
    await fleet.redis.client.set(`${fleet.redis.namespace}:{default}:${id}:lock`, 'another:1');
    await expect.poll(() => printed).toContain('undo aborted: LEASE_LOST');
  });
});
