import { Queue } from 'bullmq';
import { defineTask, defineWorkflow } from 'drovermq';
import { expect, onTestFinished, test } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const { redis } = fleet;
const keyOf = (name: string) => `${redis.namespace}:${name}`;
const outbox = keyOf.bind(null, 'own:{shipping}:outbox');

const ship = defineTask({
  name: 'ship',
  queue: 'shipping',
  run: (to: string) => (to === 'everyone' ? '"'.repeat(800_000) : `for ${to}`),
});
const order = defineWorkflow({
  name: 'order',
  queue: 'orders',
  data: (_: { to: string }) => ({ parcel: '' }),
  steps: (w) => [
    w.waitFor('paid'),
    w.call('ship', ship, (ctx) => ctx.input.to, { onResult: (ctx, parcel) => (ctx.data.parcel = parcel) }),
    w.waitFor('delivered'),
  ],
});

test('the child of a job that was removed does not answer for the next job with its id', async () => {
  const producer = fleet.producer();
  const connection = { host: '127.0.0.1', port: redis.server.port };
  const queue = new Queue('{orders}', { prefix: redis.namespace, connection });
  onTestFinished(() => queue.close());
  await fleet.worker({ tasks: [order] });
  const first = await queue.add('order', { to: 'Leeds' }, { jobId: 'x', timestamp: Date.now() - 1000 });
  await producer.signal('orders:x', 'paid');
  await expect.poll(() => redis.client.zcard(keyOf('{shipping}:prioritized'))).toBe(1);
  await reaches(producer, 'orders:x', 'suspended');
  await first.remove();

  await queue.add('order', { to: 'York' }, { jobId: 'x' });
  await fleet.worker({ tasks: [ship] });
  await expect.poll(() => redis.client.hget(keyOf('{orders}:x'), 'd.consumed')).toBe('1');
  for (const signal of ['paid', 'delivered']) await producer.signal('orders:x', signal);
  expect(await producer.result('orders:x')).toEqual({ parcel: 'for York' });
});

test('an end that is relayed twice arrives once', async () => {
  const producer = fleet.producer();
  await fleet.worker({ tasks: [order, ship] });
  const id = await producer.enqueue(order, { to: 'York' });
  await producer.signal(id, 'paid');
  const received = () => redis.client.hget(keyOf(`{orders}:${id}`), 'd.received');
  await expect.poll(received).toBe('2');

  // The sweep tells of the end of any child that it finds awaited.
  const [child] = await redis.client.zrange(keyOf('{shipping}:completed'), 0, 0);
  const awaited = keyOf('own:{shipping}:awaited');
  await redis.client.hset(awaited, child!, JSON.stringify({ id, call: '0:ship' }));
  await expect.poll(() => redis.client.exists(awaited, outbox())).toBe(0);
  expect(await received()).toBe('2');
});

test('an end whose size makes Redis drop the connection fails its call, and is not sent for ever', async () => {
  await redis.client.config('SET', 'client-query-buffer-limit', '2mb');
  const producer = fleet.producer();
  await fleet.worker({ tasks: [order, ship] });
  const id = await producer.enqueue(order, { to: 'everyone' });
  await producer.signal(id, 'paid');
  expect((await reaches(producer, id, 'failed')).error?.cause).toMatchObject({ code: 'TOO_LARGE' });
  await expect.poll(() => redis.client.exists(outbox())).toBe(0);
}, 90_000);
