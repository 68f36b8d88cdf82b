import { QueueEvents } from 'bullmq5';
import { expect, test } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { adopt } from './adoption.js';
import { closeAfterTest } from './stock.js';

const fleet = useFleet();
const long = 'x'.repeat(3000);
const at = new Date(0);

async function setUp() {
  const adopted = await adopt(fleet);
  const { queue } = await adopted.client(5);
  const events = closeAfterTest(new QueueEvents(queue.name, { ...queue.opts, lastEventId: '0' }));
  const job = await queue.add('send', 1);
  return { ...adopted, events, finished: () => job.waitUntilFinished(events) };
}

test.for([long, { at, ratio: Number.NaN, file: Buffer.from('a') }])(
  'a BullMQ client hears the result and progress that its own worker would have given (%#)',
  async (value) => {
    const { serve, events, finished } = await setUp();
    const progress = new Promise((resolve) => events.once('progress', ({ data }) => resolve(data)));
    const heard = new Promise((resolve) => events.once('completed', ({ returnvalue }) => resolve(returnvalue)));
    await serve(async (_, ctx) => (await ctx.progress(value), value));
    const expected: unknown = JSON.parse(JSON.stringify(value));
    expect(await heard).toEqual(expected);
    expect(await finished()).toEqual(expected);
    expect(await progress).toEqual(expected);
  },
);

test('it hears the whole reason of a failure', async () => {
  const { serve, events } = await setUp();
  const heard = new Promise((resolve) => events.once('failed', ({ failedReason }) => resolve(failedReason)));
  await serve(() => Promise.reject(new Error(long)));
  expect(await heard).toBe(long);
});

test("what JSON cannot hold is kept, and so are the types of a task's result", async () => {
  const { admin, serve, enqueue } = await setUp();
  await serve((input) => (input === 1 ? new Map([[1n, at]]) : at));
  expect(await admin.producer.result('mail:1')).toEqual(new Map([[1n, at]]));
  expect(await admin.producer.result(await enqueue(2))).toEqual(at);
});
