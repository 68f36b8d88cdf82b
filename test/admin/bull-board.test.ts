import { createBullBoard } from '@bull-board/api';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import { HonoAdapter } from '@bull-board/hono';
import { serveStatic } from '@hono/node-server/serve-static';
import { Queue } from 'bullmq';
import { expect, onTestFinished, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { obedientTask, openFleet } from './fleet.js';

const redis = useRedis();

test('Bull Board lists a Drover queue, and its retry is seen by Drover', async () => {
  const { producer, work, counts, stateOf } = openFleet(redis.options);
  const obey = obedientTask('mail');
  const worker = await work({ tasks: [obey] });
  const [, failed] = await producer.enqueueMany(obey, [{}, { fail: 'Mailbox full' }]);
  await expect.poll(() => counts('mail')).toMatchObject({ completed: 1, failed: 1 });
  await worker.stop();
  await producer.enqueue(obey, {});
  await producer.enqueueIn('1h', obey, {});

  const queue = new Queue('{mail}', { prefix: redis.namespace, connection: { port: redis.server.port } });
  onTestFinished(() => queue.close());
  const serverAdapter = new HonoAdapter(serveStatic);
  createBullBoard({ queues: [new BullMQAdapter(queue)], serverAdapter });
  const board = serverAdapter.registerPlugin();

  expect(await (await board.request('/api/queues?activeQueue={mail}&status=failed')).json()).toMatchObject({
    queues: [
      {
        name: '{mail}',
        counts: { prioritized: 1, delayed: 1, completed: 1, failed: 1 },
        jobs: [{ id: failed, name: 'obey', data: { fail: 'Mailbox full' }, failedReason: 'Mailbox full' }],
      },
    ],
  });
  await board.request(`/api/queues/{mail}/${failed}/retry`, { method: 'PUT' });
  expect(await stateOf(failed!)).toBe('waiting');
});
