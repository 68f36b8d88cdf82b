import { defineTask, defineWorkflow, PermanentError } from 'drovermq';
import { z } from 'zod';

const say = (order: string, what: string) => console.log(`  ${order}: ${what}`);

export const makeInvoice = defineTask({
  name: 'make-invoice',
  queue: 'invoices',
  input: z.object({ order: z.string(), total: z.number() }),
  run: ({ order }) => `INV-${order}`,
});

export const order = defineWorkflow({
  name: 'order',
  version: 1,
  queue: 'orders',
  input: z.object({
    number: z.string(),
    country: z.string(),
    lines: z.array(z.object({ sku: z.string(), price: z.number() })),
  }),
  signals: { approval: z.object({ by: z.string() }) },
  data: () => ({ total: 0, invoice: '' }),

  steps: (w) => [
    w.iterate(
      'lines',
      (ctx) => ctx.input.lines,
      (w) => [
        w.step(
          'reserve',
          (ctx) => {
            say(ctx.input.number, `reserved the ${ctx.currentIteration.sku}`);
            ctx.data.total += ctx.currentIteration.price;
          },
          { undo: (ctx) => say(ctx.input.number, `released the ${ctx.currentIteration.sku}`) },
        ),
      ],
    ),
    w.condition('large', (ctx) => ctx.data.total > 1000, {
      whenTrue: [
        w.waitFor('approval', { timeout: '3d', onSignal: (ctx, { by }) => say(ctx.input.number, `approved by ${by}`) }),
      ],
    }),
    // A real charge would pass ctx.idempotencyKey to the payment provider, so that a repeat charges nothing.
    w.step('charge', (ctx) => say(ctx.input.number, `charged ${ctx.data.total}`), {
      undo: (ctx) => say(ctx.input.number, `refunded ${ctx.data.total}`),
    }),
    w.step('ship', (ctx) => {
      if (ctx.input.country === 'AQ') throw new PermanentError('No carrier delivers to Antarctica.');
      say(ctx.input.number, 'shipped');
    }),
    w.call('invoice', makeInvoice, (ctx) => ({ order: ctx.input.number, total: ctx.data.total }), {
      onResult: (ctx, invoice) => (ctx.data.invoice = invoice),
    }),
  ],

  compensation: (w) => [
    w.step('apologise', (ctx) => say(ctx.input.number, `told the customer: ${ctx.error?.message}`)),
  ],
});
