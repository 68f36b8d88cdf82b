// What the tour's workers run: drover worker examples/tour/tasks.ts
import { setTimeout as sleep } from 'node:timers/promises';
import { createSingleton, defineQueue, defineTask } from 'drovermq';
import { z } from 'zod';

export { makeInvoice, order } from '../order-workflow/tasks.js';

const queue = defineQueue({ name: 'tour' });

/** The schema types the input, and refuses a bad one before it is stored. */
export const sum = defineTask({
  name: 'sum',
  queue,
  input: z.object({ x: z.number(), y: z.number() }),
  run: ({ x, y }) => x + y,
});

/** A Date comes back as a Date. So do Buffers, BigInts, Maps and Sets. */
export const remind = defineTask({
  name: 'remind',
  queue,
  input: z.object({ about: z.string() }),
  run: ({ about }) => ({ about, sentAt: new Date() }),
});

/** A handler that throws runs again, after a pause that doubles. */
export const callFlakyService = defineTask({
  name: 'call-flaky-service',
  queue,
  attempts: 5,
  backoff: '200ms',
  run: (_input: void, ctx) => {
    if (ctx.attempt < 3) throw new Error('503 Service Unavailable');
    return `200 OK on attempt ${ctx.attempt}`;
  },
});

/** Long work passes `ctx.signal` on, so that cancelling it takes effect at once. */
export const exportArchive = defineTask({
  name: 'export-archive',
  queue,
  run: async (_input: void, ctx) => {
    for (let percent = 1; percent <= 100; percent++) {
      await sleep(300, undefined, { signal: ctx.signal });
      await ctx.progress({ percent });
    }
  },
});

export const heartbeat = defineTask({
  name: 'heartbeat',
  queue,
  run: (_input: void, ctx) => ctx.scheduledFor,
});

/** Every worker starts this, and only one of them is ever inside the function. */
const sweeper = createSingleton({ name: 'tour-sweeper', interval: '1s', ping: '250ms' }, async (lease) => {
  console.log(JSON.stringify({ msg: 'singleton ran', fence: lease.fence }));
  await sleep(200);
});

export async function setup() {
  await sweeper.start();
  return {};
}

export async function teardown() {
  await sweeper.stop();
}
