// The code that wrote the fixture of the outbox table, which test/outbox/enqueue.test.ts reads.
import { defineQueue, defineTask } from 'drovermq';
import { keep } from './definitions.js';

export const FIXTURE = new URL('fixtures/outbox-1.sql', import.meta.url);
export const TABLE = 'stored_outbox';

export const stored = defineTask({
  name: 'stored',
  queue: defineQueue({ name: 'stored', keep }),
  run: (input: unknown) => input,
});
