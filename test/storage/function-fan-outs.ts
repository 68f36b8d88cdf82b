// The code that wrote the fixture of functions that fan out. A later release must be able to carry on from it with this same code.
import { defineQueue, defineTask, defineWorkflow } from 'drovermq';
import { keep } from './definitions.js';

export const FIXTURE = 'format-1-function-fan-outs';

export const square = defineTask({
  name: 'square',
  queue: defineQueue({ name: 'squares', keep }),
  run: (n: number) => n * n,
});

export const squares = defineWorkflow({
  name: 'squares',
  queue: defineQueue({ name: 'functions', keep }),
  async run(inputs: number[], flow) {
    const none = await flow.fanOut('none', square, []);
    return [none, await flow.fanOut('all', square, inputs)];
  },
});
