// The code that wrote the fixture of edited inputs and stamped log lines.
import { defineQueue, defineTask, PermanentError } from 'drovermq';
import { keep } from './definitions.js';

export const FIXTURE = 'format-1-edits';

export const picky = defineTask({
  name: 'picky',
  queue: defineQueue({ name: 'edited', keep }),
  async run(input: unknown, ctx) {
    await ctx.log('looking');
    if (input !== 'right') throw new PermanentError('No.');
  },
});
