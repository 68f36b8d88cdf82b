import { createProducer } from '@drover/producer';
import { defineTask } from '@drover/core';
import type { WorkerOptions } from '@drover/worker';
import { defineWorkflow } from '@drover/workflow';
import { expect, onTestFinished, test } from 'vitest';
import { startTestFleet } from '../src/index.js';

async function start(options: WorkerOptions) {
  const fleet = await startTestFleet(options);
  onTestFinished(() => fleet.stop());
  return fleet;
}

test('drains delays, backoffs, sleeps and calls in the order in which they are due', async () => {
  const seen: string[] = [];
  const note = defineTask({ name: 'note', queue: 'notes', run: (text: string) => void seen.push(text) });
  const flaky = defineTask({
    name: 'flaky',
    backoff: { delay: '2h', jitter: false },
    async run(_, ctx) {
      if (ctx.attempt === 1) throw new Error('Not yet.');
      seen.push('2h');
      await ctx.producer.enqueueIn('2h', note, '4h');
    },
  });
  const flow = defineWorkflow({
    name: 'flow',
    queue: 'flows',
    steps: (w) => [
      w.sleep('a', '1h'),
      w.call('b', note, () => '1h'),
      w.sleep('c', '4h'),
      w.call('d', note, () => '5h'),
    ],
  });
  const fleet = await start({ tasks: [note, flaky, flow] });
  const application = createProducer(fleet.options);
  await application.enqueueIn('3h', note, '3h');
  await application.enqueue(flaky);
  await application.enqueue('other', 1, { queue: 'unserved' });
  const id = await application.enqueue(flow);
  await application.close();

  await fleet.drain();
  expect(seen).toEqual(['1h', '2h', '3h', '4h', '5h']);
  expect((await fleet.producer.get(id))?.state).toBe('completed');
});

test('advance skips only so far, and adds up', async () => {
  const flow = defineWorkflow({ name: 'flow', steps: (w) => [w.waitFor('approval', { timeout: '3d' })] });
  const fleet = await start({ tasks: [flow] });
  const [approved, forgotten] = await fleet.producer.enqueueMany(flow, [1, 2]);
  await fleet.drain({ advance: '2d' });
  await fleet.producer.signal(approved!, 'approval');
  await fleet.drain({ advance: '23h' });
  expect((await fleet.producer.get(approved!))?.state).toBe('completed');
  expect((await fleet.producer.get(forgotten!))?.state).toBe('suspended');
  await fleet.drain({ advance: '2h' });
  expect((await fleet.producer.get(forgotten!))?.error?.code).toBe('TIMEOUT');
});

test('work that never ends is a TIMEOUT, and stop ends the server', async () => {
  const endless = defineTask({ name: 'endless', run: (_, ctx) => ctx.snooze('1h') });
  const fleet = await start({ tasks: [endless] });
  await fleet.producer.enqueue(endless);
  await expect(fleet.drain({ timeout: 200 })).rejects.toThrow(/did not drain within 200ms/);
  await fleet.stop();
  const late = createProducer({ ...fleet.options, timeout: 100 });
  await expect(late.enqueue(endless)).rejects.toMatchObject({ code: 'NOT_SENT' });
  await late.close();
});
