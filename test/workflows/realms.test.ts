import { runInNewContext } from 'node:vm';
import { defineBatchTask, defineTask, defineWorkflow } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { expect, test } from 'vitest';

test('a workflow sleeps until, iterates over and keeps values from another realm', async () => {
  const prices = runInNewContext(`new Map([['tea', new Date(5)]])`);
  const flow = defineWorkflow({
    name: 'flow',
    data: () => ({ seen: runInNewContext('new Set()') }),
    steps: (w) => [
      w.sleep('until', runInNewContext('new Date(86_400_000)')),
      w.iterate('each', () => prices, [w.step('note', (ctx) => void ctx.data.seen.add(ctx.currentKey))]),
      w.step('keep', (ctx) => void Object.assign(ctx.data, { prices })),
    ],
  });
  const { result, elapsed } = await runTask(flow, undefined, { now: 0 });
  expect(result).toStrictEqual({ seen: new Set(['tea']), prices: new Map([['tea', new Date(5)]]) });
  expect(elapsed).toBeGreaterThan(86_000_000);
});

test('an error from another realm fails its item of a batch', async () => {
  const batch = defineBatchTask({ name: 'batch', size: 1, run: () => [runInNewContext(`new Error('no')`)] });
  expect(await runTask(batch, 1, { attempts: 1 })).toMatchObject({ state: 'failed', error: { message: 'no' } });
});

test('bytes from another realm make a blob', async () => {
  const bytes = runInNewContext('new Uint8Array([104, 105])');
  const task = defineTask({ name: 'put', run: async (_, ctx) => ctx.blobs.text(await ctx.blobs.put(bytes)) });
  expect((await runTask(task)).result).toBe('hi');
});
