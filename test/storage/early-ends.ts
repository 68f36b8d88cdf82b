// The code that wrote the fixture of early ends. A later release must be able to carry on from it with this same code.
import { defineQueue, defineTask, defineWorkflow } from 'drovermq';
import { keep } from './definitions.js';

export const FIXTURE = 'format-1-early-ends';

export const quote = defineTask({ name: 'quote', queue: defineQueue({ name: 'quotes', keep }), run: () => 12 });

export const offer = defineWorkflow({
  name: 'offer',
  queue: defineQueue({ name: 'offers', keep }),
  data: () => ({ price: 0 }),
  steps: (w) => [
    w.waitFor('start'),
    w.call('quote', quote, () => {}, { onResult: (ctx, price) => (ctx.data.price = price) }),
  ],
});
