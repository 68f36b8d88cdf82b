import { appendFileSync } from 'node:fs';
import { DroverError } from '@drover/core';
import { expect, test } from 'vitest';
import { sendPlan } from '../src/import/send.js';
import { planOf } from './inputs.js';

const numbers = (count: number) => Array.from({ length: count }, (_, index) => index);
const running = { skipped: 0, stopping: new AbortController().signal };

test('rows go in order, and no more than a batch is ever pending', async () => {
  const sent: unknown[] = [];
  let [pending, peak] = [0, 0];
  const count = await sendPlan(await planOf('rows.jsonl', numbers(3500).join('\n')), {
    ...running,
    async enqueue({ input }) {
      sent.push(input);
      peak = Math.max(peak, ++pending);
      await new Promise((resolve) => setImmediate(resolve));
      return `id-${pending--}`;
    },
  });
  expect({ count, peak, sent }).toEqual({ count: 3500, peak: 1000, sent: numbers(3500) });
});

test('large rows make short batches', async () => {
  const plan = await planOf('rows.jsonl', `"${'x'.repeat(600_000)}"\n`.repeat(5));
  const lengths = [];
  for await (const batch of plan.batches()) lengths.push(batch.length);
  expect(lengths).toEqual([2, 2, 1]);
});

test('a failure says what was written and where to go on, counting rows that were skipped', async () => {
  const sending = sendPlan(await planOf('rows.jsonl', numbers(5000).join('\n'), { skip: 100 }), {
    ...running,
    skipped: 100,
    async enqueue({ input }) {
      if (Number(input) < 1500 || input === 1600) return 'id';
      throw new DroverError(input === 1500 ? 'OUTCOME_UNKNOWN' : 'NOT_SENT', 'No answer.');
    },
  });
  await expect(sending).rejects.toMatchObject({
    code: 'OUTCOME_UNKNOWN',
    message: expect.stringMatching(
      /first 1,500 rows are enqueued. So are 1 of .* 1 of the next batch may be.* --skip 1500\./,
    ),
  });
});

test('an interruption ends after the batch in flight', async () => {
  const stop = new AbortController();
  const sending = sendPlan(await planOf('rows.jsonl', numbers(5000).join('\n')), {
    skipped: 0,
    stopping: stop.signal,
    enqueue: async () => (stop.abort(), 'id'),
  });
  await expect(sending).rejects.toThrow(/Interrupted.\nThe first 1,000 rows are enqueued. To go on.*--skip 1000\./);
});

test('a file that changes after the check is not enqueued', async () => {
  const plan = await planOf('rows.jsonl', '1\n2\n');
  await plan.check();
  appendFileSync(plan.source.name, 'unchecked\n');
  await expect(sendPlan(plan, { ...running, enqueue: async () => 'id' })).rejects.toThrow('the file changed');
});
