// The code that wrote the fixture of prepared tasks. A later release must be able to carry on from it with this same code.
import { defineQueue, defineTask } from 'drovermq';
import { keep } from './definitions.js';

export const FIXTURE = 'format-2-prepared';
export const OUTBOX = 'orders';
export const encryption = { secrets: [Buffer.alloc(32, 'fixture').toString('base64')] };
export const INPUT = { at: new Date(5), to: 'Zoë' };

export const post = defineTask({
  name: 'post',
  queue: defineQueue({ name: 'post', shards: 2, keep }),
  key: { of: (input: typeof INPUT) => input.to, rateLimit: { max: 100, per: '1s' } },
  run: (input: typeof INPUT, { meta }) => ({ input, meta }),
});

export const unserved = defineTask({ name: 'unserved', queue: 'unserved' });
