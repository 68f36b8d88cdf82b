// The code that wrote the fixture of tasks' output. A later release must be able to carry on from it with this same code.
import { defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import { keep } from './definitions.js';

export const FIXTURE = 'format-1-output';

const queue = defineQueue({ name: 'talkers', keep });

export const chatty = defineTask({
  name: 'chatty',
  queue,
  run: (_: void, { emit }) => void Promise.all([new Date(5), 'x'.repeat(17_000_000)].map(emit)),
});

export const drafting = defineWorkflow({
  name: 'drafting',
  queue,
  async run(_: void, flow) {
    await flow.step('draft', (ctx) => ctx.emit('before'));
    await flow.waitFor('go');
    await flow.step('send', (ctx) => ctx.emit('after'));
  },
});

export const fleeting = defineTask({
  name: 'fleeting',
  queue: defineQueue({ name: 'unkept', keep: { completed: false, failed: false } }),
  async run(_: void, ctx) {
    await Promise.all([ctx.emit('a'), ctx.emit('b'), ctx.progress(2)]);
    throw new PermanentError('No.');
  },
});
