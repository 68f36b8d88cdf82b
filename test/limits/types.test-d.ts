import { createAdmin, defineSharedLimit, defineTask, RetryError, type InputOf, type ResultOf } from 'drovermq';
import type { SharedLimitReport } from 'drovermq';
import { expectTypeOf } from 'vitest';

const stripe = defineSharedLimit({ name: 'stripe', rateLimit: { max: 100, per: '1s' }, concurrency: 20 });
const charge = defineTask({
  name: 'charge',
  sharedLimit: stripe,
  run: (cents: number, ctx) => (cents > 0 ? String(cents) : ctx.snooze('30s', { hold: 'sharedLimit' })),
});
expectTypeOf<InputOf<typeof charge>>().toEqualTypeOf<number>();
expectTypeOf<ResultOf<typeof charge>>().toEqualTypeOf<string>();
expectTypeOf(await createAdmin().sharedLimits.list()).toEqualTypeOf<SharedLimitReport[]>();

// @ts-expect-error A name alone does not say what the limit is.
defineTask({ name: 'refund', sharedLimit: 'stripe' });
// @ts-expect-error There is no such thing to hold.
throw new RetryError('Slow down.', { after: '30s', hold: 'tenant' });
