import { createAdmin, defineWorkflow, type Middleware } from 'drovermq';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const text = (kilobytes: number) => 'x'.repeat(kilobytes * 1000);
const limitTo = (size: string) => fleet.redis.client.config('SET', 'proto-max-bulk-len', size);
beforeEach(() => limitTo('1mb').then(() => {}));

type Step = { data: Record<string, unknown>; checkpoint: { set(value: unknown): Promise<void> } };

test.each<[string, (ctx: Step) => unknown, Middleware[]]>([
  ['a change to its data', (ctx) => (ctx.data.text = text(2000)), []],
  ['a checkpoint', (ctx) => ctx.checkpoint.set(Math.random()).then(() => ctx.checkpoint.set(text(2000))), []],
  ['its result', () => {}, [(_, next) => next().then(() => text(2000))]],
])('a run needs attention at once if Redis can never take %s, and goes on when it can', async (_, use, middleware) => {
  const calls: string[] = [];
  const flow = defineWorkflow({
    name: 'flow',
    steps: (w) => [
      w.step('charge', () => calls.push('charge'), { undo: () => calls.push('refund') }),
      w.step('ship', (ctx) => (calls.push('ship'), use(ctx))),
    ],
  });
  await fleet.worker({ tasks: [flow], middleware });
  const [producer, admin] = [fleet.producer(), createAdmin(fleet.redis.options)];
  onTestFinished(() => admin.close());
  const id = await producer.enqueue(flow, undefined, { backoff: 1 });
  expect(await reaches(producer, id, 'failed')).toMatchObject({
    error: { code: 'TOO_LARGE' },
    needsAttention: true,
    notUndone: [expect.stringMatching(/^charge: .*proto-max-bulk-len/)],
  });
  expect(calls).toEqual(['charge', 'ship']);

  await limitTo('10mb');
  await admin.tasks.retry(id);
  expect((await reaches(producer, id, 'completed')).needsAttention).toBeFalsy();
  expect(calls.filter((call) => call !== 'ship')).toEqual(['charge']);
});
