// The code that wrote the fixtures. A later release must be able to carry on from them with this same code.
import { defineQueue, defineTask, defineWorkflow, PermanentError, type TaskFailure } from 'drovermq';

export const NAMESPACE = 'stored';
export const FOREVER = '36000d';
export const RICH = { at: new Date(5), bytes: Buffer.from('ab'), big: 2n ** 70n, map: new Map([[1, new Set(['ø'])]]) };

export const keep = { completed: { age: FOREVER }, failed: { age: FOREVER } };
export const queue = defineQueue({ name: 'main', concurrency: 50, rateLimit: { max: 1000, per: '1s' }, keep });
export const sharded = defineQueue({ name: 'wide', shards: 3, keep });
export const adopted = defineQueue({ name: 'old', bullmq: { prefix: 'bull', name: 'legacy' }, keep });

export const echo = defineTask({ name: 'echo', queue, run: (input: unknown) => input });
export const wide = defineTask({ name: 'echo', queue: sharded, run: (input: unknown) => input });
export const old = defineTask({ name: 'echo', queue: adopted, run: (input: unknown) => input });
export const keyed = defineTask({
  name: 'keyed',
  queue,
  key: { of: () => 'acme', ordered: true },
  run: (n: number) => n,
});
export const paced = defineTask({
  name: 'paced',
  queue,
  key: { of: () => 'slow', rateLimit: { max: 1, per: FOREVER } },
  run: (n: number) => n,
});
/** The worker that wrote the fixture did not have it. */
export const newer = defineTask({ name: 'newer', queue, run: () => 'served' });
export const alert = defineTask({ name: 'alert', queue: 'alerts', run: ({ task }: TaskFailure) => task });
export const failing = defineTask({
  name: 'failing',
  queue,
  backoff: FOREVER,
  onFailure: alert,
  run: () => Promise.reject(new Error('boom')),
});

/** It hangs on its first run, and gives its checkpoint on the next. */
export const resumable = defineTask({
  name: 'resumable',
  queue,
  run: async (_: void, ctx) => {
    const saved = await ctx.checkpoint.get();
    if (saved) return saved;
    await Promise.all([ctx.checkpoint.set(RICH), ctx.log('halfway')]);
    await ctx.progress(0.5);
    return new Promise(() => {});
  },
});

export const flow = defineWorkflow({
  name: 'flow',
  version: 3,
  queue,
  data: (input: 'signal' | 'sleep' | 'call' | 'stuck') => ({ input, steps: [] as string[] }),
  steps: (w) => [
    w.iterate(
      'each',
      () => ['a', 'b'],
      (w) => [w.step('note', (ctx) => void ctx.data.steps.push(ctx.currentIteration))],
    ),
    w.condition('signal', (ctx) => ctx.input === 'signal', { whenTrue: [w.waitFor('go')] }),
    w.condition('sleep', (ctx) => ctx.input === 'sleep', { whenTrue: [w.sleep('long', FOREVER)] }),
    w.condition('call', (ctx) => ctx.input === 'call', { whenTrue: [w.call('child', wide, () => 'child')] }),
    w.condition('stuck', (ctx) => ctx.input === 'stuck', {
      whenTrue: [
        w.step('break', () => Promise.reject(new PermanentError('no')), {
          undo: () => Promise.reject(new PermanentError('nor back')),
        }),
      ],
    }),
    w.step('last', (ctx) => void ctx.data.steps.push('last')),
  ],
});
