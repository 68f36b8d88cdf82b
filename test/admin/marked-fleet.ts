import { Engine, listNodes, sendHeartbeat } from '@drover/engine';
import { toClientSettings } from '@drover/redis';
import { createSingleton, defineTask, defineWorkflow, PermanentError, type AdminOptions } from 'drovermq';
import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { reaches } from '../support/fleet.js';
import { openFleet } from './fleet.js';

/** Each place that holds users' data has a marker of its own. */
// prettier-ignore
export const PLACES = [
  'input', 'meta', 'progress', 'output', 'log', 'result', 'error', 'cause', 'attempt', 'signal', 'data', 'step', 'setback',
  'undo', 'child', 'childError', 'scheduleInput', 'scheduleMeta', 'blob', 'filename', 'label', 'singleton', 'pool', 'key',
] as const;

export const MARKER = /hush_\w+/g;
export const mark = (place: (typeof PLACES)[number] | 'checkpoint') => `hush_${place}`;

const thrower = (message: string, code?: string) => () => {
  throw Object.assign(new PermanentError(message), { code });
};

const spill = defineTask({
  name: 'spill',
  attempts: 2,
  backoff: 1,
  key: { of: () => mark('key') },
  async run({ fail }: { text: string; user?: number; fail?: string }, ctx) {
    await ctx.log(mark('log'));
    await ctx.progress(mark('progress'));
    await ctx.emit(mark('output'));
    await ctx.checkpoint.set(mark('checkpoint'));
    if (ctx.attempt === 1) throw new Error(mark('attempt'));
    if (fail === undefined) return mark('result');
    throw Object.assign(new Error(`${mark('error')} ${fail}`, { cause: new Error(mark('cause')) }), { code: 'SPILT' });
  },
});

const resize = defineTask({
  name: 'resize',
  run: (n: number) => (n === 1 ? thrower(mark('childError'))() : mark('child')),
});

const signals = { go: z.string() };

const review = defineWorkflow({
  name: 'review',
  signals,
  data: () => ({ note: mark('data'), heard: '' }),
  steps: (w) => [w.waitFor('go', { onSignal: (ctx, heard) => void (ctx.data.heard = heard) }), w.sleep('rest', '1d')],
});

const order = defineWorkflow({
  name: 'order',
  async run(_: string, flow) {
    await flow.step('large', () => 'x'.repeat(7000));
    await flow.step('charge', () => mark('step'), { undo: thrower(mark('undo')) });
    await flow.step('ship', () => Promise.reject(new Error(mark('setback'))), { attempts: 2, backoff: 1 });
  },
});

/** A fleet at rest, with every kind of task and a marker in every place. Its worker has stopped. */
export async function plantMarkers(options: AdminOptions) {
  const { admin, producer, work } = openFleet(options);
  const worker = await work({ name: 'planter', tasks: [spill, resize, review, order] });
  const ids: Record<string, string> = {};
  async function plant(name: string, state: string, enqueued: Promise<string>) {
    await reaches(producer, (ids[name] = await enqueued), state);
  }

  const [text, meta] = [mark('input'), { who: mark('meta') }];
  await plant('completed', 'completed', producer.enqueue(spill, { text, user: 7 }, { meta }));
  await plant('failed', 'failed', producer.enqueue(spill, { text, user: 7, fail: 'in order 17' }, { meta }));
  await plant('failedAlike', 'failed', producer.enqueue(spill, { text, user: 8, fail: 'in order 18' }));
  await plant('failedOtherwise', 'failed', producer.enqueue(spill, { text, fail: 'and no card was on file' }));
  await plant('order', 'failed', producer.enqueue(order, text));
  await plant('fanOut', 'completed', producer.fanOut(resize, [0, 1]));
  await plant('review', 'suspended', producer.enqueue(review));
  await producer.signal(ids.review!, 'go', mark('signal'));
  await expect.poll(async () => (await producer.get(ids.review!))?.waitingFor?.[0]?.path).toBe('rest');
  await reaches(producer, ids.review!, 'suspended');
  await plant('nearlyLarge', 'scheduled', producer.enqueueIn('1d', spill, { text: text.padEnd(30_000) }));
  await plant('large', 'scheduled', producer.enqueueIn('2d', spill, { text: text.padEnd(50_000), user: 7 }));
  await plant('cancelled', 'scheduled', producer.enqueueIn('3d', spill, { text }));
  await producer.dequeue(ids.cancelled!);

  const scheduled = { name: 'yearly', meta: { who: mark('scheduleMeta') } };
  ids.schedule = await producer.enqueueEvery({ cron: '0 0 1 1 *' }, spill, { text: mark('scheduleInput') }, scheduled);
  const blob = await admin.blobs.put(mark('blob'), { filename: mark('filename'), metadata: { who: mark('label') } });
  await admin.keys.update({ queue: 'default', group: 'spill', key: mark('key') }, { concurrency: 5 });

  const singleton = createSingleton({ ...options, name: 'sync', backoff: '1h' }, thrower(mark('singleton')));
  onTestFinished(() => singleton.stop());
  await singleton.start();
  await expect.poll(async () => JSON.stringify(await admin.singletons.list())).toContain('lastError');
  await singleton.stop();

  // A real pool would cost a process.
  const engine = new Engine(toClientSettings(options));
  onTestFinished(() => engine.close());
  const { id: _, ...report } = (await listNodes(engine))[0]!;
  await worker.stop();
  const poolsDown = [{ name: 'images', queue: 'default', tasks: ['resize'], reason: mark('pool') }];
  await sendHeartbeat(engine, { ...report, poolsDown }, 3_600_000);

  return { admin, ids, blob };
}
