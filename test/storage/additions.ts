// The code that wrote the fixture of the records that were added to format 1 after its first release.
import { randomUUID } from 'node:crypto';
import { defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import { z } from 'zod';
import { flow, FOREVER, keep, queue, sharded } from './definitions.js';

export const FIXTURE = 'format-1-errors-runs-limits-retention';
export const CRON = { cron: '0 9 */2 * SAT-SUN', timezone: 'UTC' };
export const FAR_OFF = { startAt: '2190-01-01T00:00Z' };
/** Two tasks with this input fit the `bytes` of the queue `sized`, and three do not. */
export const BULKY = 'x'.repeat(1000);
export const BYTES = 4500;

const sent = () => 'sent';
/** A stack would make a failure's size depend on where the code is. */
const failure = () => Object.assign(new PermanentError('no'), { stack: '' });
const failIfAsked = (input: string) => (input.startsWith('fail') ? Promise.reject(failure()) : 'sent');

export const gather = defineTask({
  name: 'gather',
  queue,
  attempts: 2,
  backoff: FOREVER,
  run: () => {
    const errors = Array.from({ length: 22 }, (_, index) => new RangeError(`host ${index}`));
    throw new AggregateError(errors, 'no host', { cause: Object.assign(new Error('offline'), { code: 'ENETDOWN' }) });
  },
});

/** The worker that wrote the fixture did not have it. */
export const pack = defineTask({ name: 'pack', queue: defineQueue({ name: 'packing', keep }), run: () => 'packed' });

/** An instance cannot be stored, so an input that has one is stored in part. */
class Courier {
  readonly ticket = randomUUID();
  constructor(readonly name: string) {}
  describe() {
    return `${this.name} ${this.ticket}`;
  }
}

const orderInput = z.object({
  ref: z.string().default(() => randomUUID()),
  awaits: z.enum(['signal', 'pack', 'stuck']),
  hook: z
    .string()
    .transform((text) => new URL(text))
    .optional(),
  courier: z
    .string()
    .transform((name) => new Courier(name))
    .optional(),
});
const describe = ({ ref, courier }: z.output<typeof orderInput>) => (courier ? `${ref} by ${courier.describe()}` : ref);

export const order = defineWorkflow({
  name: 'order',
  queue: defineQueue({ name: 'orders', keep }),
  input: orderInput,
  steps: (w) => [
    w.step('charge', (ctx) => ctx.log(`charge ${describe(ctx.input)}`), { undo: (ctx) => ctx.log('refund') }),
    w.condition('signal', (ctx) => ctx.input.awaits === 'signal', { whenTrue: [w.waitFor('go')] }),
    w.condition('pack', (ctx) => ctx.input.awaits === 'pack', { whenTrue: [w.call('child', pack)] }),
    w.condition('stuck', (ctx) => ctx.input.awaits === 'stuck', {
      whenTrue: [w.call('child', flow, () => 'stuck' as const)],
    }),
    w.step('ship', (ctx) => ctx.log(`ship ${describe(ctx.input)} to ${ctx.input.hook?.host ?? 'nobody'}`)),
  ],
});

const versions = defineQueue({ name: 'versions', keep });
export const versioned = (version: number) =>
  defineWorkflow({ name: 'versioned', version, queue: versions, steps: (w) => [w.waitFor('go')] });

export const perKey = defineTask({
  name: 'per-key',
  queue: sharded,
  key: { of: (key: string) => key, rateLimit: { max: 1, per: FOREVER } },
  run: sent,
});
export const perQueue = defineTask({
  name: 'per-queue',
  queue: defineQueue({ name: 'limited', rateLimit: { max: 2, per: FOREVER }, keep }),
  run: sent,
});

export const sized = defineTask({
  name: 'sized',
  queue: defineQueue({ name: 'sized', keep: { ...keep, completed: { age: FOREVER, bytes: BYTES } } }),
  run: failIfAsked,
});
/** Its queue has no `keep`, and neither has `mixed`'s. */
export const measure = defineTask({ name: 'measure', run: (input: string) => ({ length: BigInt(input.length) }) });
export const mixed = defineTask({
  name: 'send',
  queue: defineQueue({ name: 'mixed', bullmq: { prefix: 'bull' } }),
  run: failIfAsked,
});
export const paused = defineTask({
  name: 'send',
  queue: defineQueue({ name: 'paused', bullmq: { prefix: 'bull' }, keep }),
  run: sent,
});
