import { Queue, Worker } from 'bullmq';
import * as bullmq5 from 'bullmq5';
import { batchedBackend } from 'drovermq/bullmq';
import { expect, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { closeAfterTest } from './stock.js';

const redis = useRedis();
const options = () => ({ connection: { port: redis.server.port }, prefix: redis.namespace });

test('on BullMQ 5 it says that it needs 6', () => {
  const backend = batchedBackend as never;
  expect(() => new bullmq5.Queue('mail', options(), backend)).toThrow('needs BullMQ 6');
  expect(() => new bullmq5.Worker('mail', null, options(), backend)).toThrow('needs BullMQ 6');
  expect(() => new bullmq5.FlowProducer(options(), backend)).toThrow('needs BullMQ 6');
});

test('a completion is written to a stream that keeps no events', async () => {
  const queue = closeAfterTest(new Queue('mail', { ...options(), streams: { events: { maxLen: 0 } } }, batchedBackend));
  await queue.add('send', 1);
  const worker = closeAfterTest(new Worker('mail', null, options(), batchedBackend));
  await (await worker.getNextJob('token')).moveToCompleted('sent', 'token', false);

  const events = await redis.client.xrange(queue.toKey('events'), '-', '+');
  expect(events.map(([, fields]) => fields[1])).toEqual(['completed', 'drained']);
});
