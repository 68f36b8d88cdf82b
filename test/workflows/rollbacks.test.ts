import { defineTask, defineWorkflow, PermanentError, type Middleware } from 'drovermq';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';
import { withJournal } from './interference.js';

const fleet = useFleet();
const { redis } = fleet;

/** Returns the function that takes the keys with `part` in their names back to this moment, as a failover can. */
async function snapshot(part: string) {
  const listKeys = () => redis.client.keys(`${redis.namespace}:*${part}*`);
  const read = async (key: string) => ({ key, value: await redis.client.dumpBuffer(key) });
  const saved = await Promise.all((await listKeys()).filter((key) => !key.endsWith(':swept')).map(read));
  return async () => {
    const restoring = redis.client.multi((await listKeys()).map((key) => ['del', key]));
    for (const { key, value } of saved) if (value) restoring.restore(key, 0, value, 'REPLACE');
    await restoring.exec();
  };
}

/** Redis takes the first commit that mentions `text` and loses it, with the calls in it. The lease is left. */
function losingCommit(id: string, text: string): Middleware {
  let isLost = false;
  return withJournal((journal) => {
    const commit = journal.commit.bind(journal);
    journal.commit = async (change) => {
      if (isLost || !JSON.stringify(change).includes(text)) return commit(change);
      isLost = true;
      const key = `${redis.namespace}:{orders}:${id}`;
      const before = await redis.client.dumpBuffer(key);
      await commit({ ...change, calls: [] });
      await redis.client.restore(key, 0, before, 'REPLACE');
    };
  });
}

function defineOrder() {
  const [shipped, returned] = [vi.fn(async () => 'parcel'), vi.fn()];
  const ship = defineTask({ name: 'child', queue: 'shipping', run: () => shipped() });
  const order = defineWorkflow({
    name: 'order',
    queue: 'orders',
    data: () => ({}) as Record<string, unknown>,
    steps: (w) => [
      w.step('check', () => {}),
      w.step('reserve', (ctx) => (ctx.data.stock = 'reserved')),
      w.step('pack', () => {}),
      w.sleep('rest', 50),
      w.call('ship', ship, () => {}, {
        onResult: (ctx, result) => (ctx.data.sent = result),
        undo: (ctx) => returned(ctx.data.sent),
      }),
    ],
  });
  return { order, ship, shipped, returned };
}

const DONE = { stock: 'reserved', sent: 'parcel' };
const countOf = (queue: string, set: string) => redis.client.zcard(`${redis.namespace}:{${queue}}:${set}`);
const hasWaitingChild = () => expect.poll(() => countOf('shipping', 'prioritized')).toBe(1);
const hasRelayed = (queue: string) =>
  expect.poll(() => redis.client.exists(`${redis.namespace}:own:{${queue}}:outbox`)).toBe(0);

/** Takes a run up to its call, with a worker that then stops. */
async function runUntilCall(order: ReturnType<typeof defineOrder>['order'], id: string) {
  const worker = await fleet.worker({ tasks: [order] });
  await hasWaitingChild();
  await reaches(fleet.producer(), id, 'suspended');
  await hasRelayed('orders');
  await worker.stop();
}

describe('when Redis loses its last writes', { timeout: 60_000 }, () => {
  test('a run whose call was undone takes the end of the child that it had started', async () => {
    const [{ order, ship, shipped }, producer] = [defineOrder(), fleet.producer()];
    const id = await producer.enqueue(order);
    const rollBack = await snapshot('{orders}');
    await runUntilCall(order, id);
    await rollBack();
    await fleet.worker({ tasks: [ship] });
    await expect.poll(() => redis.client.hget(`${redis.namespace}:{orders}:${id}`, 'd.unread')).toBe('1');

    await fleet.worker({ tasks: [order] });
    expect(await producer.result(order, id, { timeout: '20s' })).toEqual(DONE);
    expect(shipped).toHaveBeenCalledOnce();
  });

  test.each([
    ['a step', 'reserved'],
    ['a call', '"calls"'],
  ])('a run that keeps its lease does not go on past %s that its journal lacks', async (_, text) => {
    const [{ order, ship, shipped }, producer] = [defineOrder(), fleet.producer()];
    const id = await producer.enqueue(order);
    await fleet.worker({ tasks: [order, ship], middleware: [losingCommit(id, text)], lease: '1s' });
    expect(await producer.result(order, id, { timeout: '20s' })).toEqual(DONE);
    expect(shipped).toHaveBeenCalledOnce();
  });

  test('a failed run whose last commit was lost does not list the step that it has undone', async () => {
    const [{ order, ship, shipped, returned }, producer] = [defineOrder(), fleet.producer()];
    shipped.mockRejectedValue(new PermanentError('No van.'));
    const id = await producer.enqueue(order);
    await fleet.worker({ tasks: [order, ship], middleware: [losingCommit(id, 'endedIn')] });
    const { needsAttention, error } = await reaches(producer, id, 'failed');
    expect([Boolean(needsAttention), error?.message]).toEqual([false, expect.stringContaining('No van.')]);
    expect(returned).toHaveBeenCalled();
  });

  test('a hand-off that has been given the number of a lost one is not struck off for it', async () => {
    const [{ order }, producer] = [defineOrder(), fleet.producer()];
    const proxy = await startProxy(redis.server.port);
    onTestFinished(() => proxy.close());
    let isCut = false;
    proxy.rewrite({
      request(text) {
        if (!isCut && (isCut = text.includes('{shipping}'))) proxy.down();
        return text;
      },
    });
    await fleet.worker({ tasks: [order], redis: proxy.url });
    await producer.enqueue(order);
    await expect.poll(() => isCut).toBe(true);

    const key = `${redis.namespace}:own:{orders}:outbox`;
    const lost = JSON.parse((await redis.client.hget(`${key}-items`, '1'))!);
    await redis.client.hset(`${key}-items`, '1', JSON.stringify({ ...lost, queue: 'billing' }));
    await redis.client.zadd(key, 0, '1');
    proxy.heal();
    await hasRelayed('orders');
    expect(await countOf('billing', 'prioritized')).toBe(1);
  });

  test('a child that was lost with a connection is added again', async () => {
    const [{ order, ship }, producer] = [defineOrder(), fleet.producer()];
    const proxy = await startProxy(redis.server.port);
    onTestFinished(() => proxy.close());
    const rollBack = await snapshot('{shipping}');
    // The request that strikes one hand-off from the list.
    proxy.cutAt(/\xa4done\x91/);
    await fleet.worker({ tasks: [order], redis: proxy.url });
    const id = await producer.enqueue(order);
    await expect.poll(proxy.cuts).toBeGreaterThan(0);
    await hasWaitingChild();
    await rollBack();
    proxy.heal();

    await fleet.worker({ tasks: [ship] });
    expect(await producer.result(order, id, { timeout: '30s' })).toEqual(DONE);
  });

  test.each([
    ['kept', () => {}],
    ['deleted', (key: string) => redis.client.del(key)],
  ])("a run that has missed its child's end can be cancelled, with the child %s", async (fate, remove) => {
    const [{ order, ship, returned }, producer] = [defineOrder(), fleet.producer()];
    const id = await producer.enqueue(order);
    await runUntilCall(order, id);
    const rollBack = await snapshot('{orders}');
    await fleet.worker({ tasks: [ship] });
    await reaches(producer, id, 'waiting');
    await hasRelayed('shipping');
    await rollBack();
    const [child] = await redis.client.zrange(`${redis.namespace}:{shipping}:completed`, 0, 0);
    await remove(`${redis.namespace}:{shipping}:${child}`);

    await fleet.worker({ tasks: [order] });
    expect(await producer.dequeue(id)).toBe('cancelling');
    await reaches(producer, id, 'cancelled');
    expect(returned.mock.calls).toEqual([[fate === 'kept' ? 'parcel' : undefined]]);
  });
});
