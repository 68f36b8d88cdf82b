// The code that wrote the fixture of sealed records. A later release must be able to carry on from it with this same code.
import { defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import { FOREVER, keep } from './definitions.js';

export const FIXTURE = 'format-2-sealed';
/** They are public, and protect nothing. */
export const [OLDER, NEWER] = [1, 2].map((byte) => Buffer.alloc(32, byte).toString('base64')) as [string, string];
export const META = { by: 1n };

export const queue = defineQueue({ name: 'sealed', keep });
export const echo = defineTask({ name: 'echo', queue, run: (input: unknown, { meta }) => [input, meta] });
export const note = defineTask({ name: 'note', queue: defineQueue({ name: 'notes', keep }), run: (input) => input });

/** Its first attempt fails, and the second returns the checkpoint. */
export const resumable = defineTask({
  name: 'resumable',
  queue,
  backoff: FOREVER,
  async run(_, ctx) {
    if (ctx.attempt > 1) return ctx.checkpoint.get();
    await Promise.all([ctx.checkpoint.set('half'), ctx.progress(0.5), ctx.log('halfway'), ctx.emit('first')]);
    throw new Error('boom', { cause: new AggregateError([new Error('inner')], 'cause') });
  },
});

export const row = defineTask({
  name: 'row',
  queue,
  run: (n: number) => (n > 0 ? n * 2 : Promise.reject(new PermanentError('not positive'))),
});

export const nodes = defineWorkflow({
  name: 'nodes',
  queue,
  data: () => ({ heard: [] as unknown[] }),
  steps: (w) =>
    ['first', 'second'].map((name) => w.waitFor(name, { onSignal: (ctx, value) => void ctx.data.heard.push(value) })),
});

/** While `isBroken`, the undo fails. `undone` hears of each that succeeds. */
export function defineOrder(isBroken: boolean, undone: unknown[] = []) {
  const refund = (receipt: unknown) =>
    isBroken ? Promise.reject(new PermanentError('no refund')) : undone.push(receipt);
  return defineWorkflow({
    name: 'order',
    queue,
    async run(ending: 'wait' | 'fail' | 'cancel', flow) {
      const receipt = await flow.step('charge', () => 'receipt', { undo: (_, result) => refund(result) });
      if (ending === 'fail') await flow.step('ship', () => Promise.reject(new PermanentError('no truck')));
      if (ending === 'cancel') return flow.cancel('sold out');
      return [receipt, await flow.call('note', note, 'called')];
    },
  });
}
