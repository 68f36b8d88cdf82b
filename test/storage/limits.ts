// The code that wrote the fixture of limits. A later release must be able to carry on from it with this same code.
import { defineQueue, defineSharedLimit, defineTask } from 'drovermq';
import { keep } from './definitions.js';

export const FIXTURE = 'format-1-limits';
export const TENANT = { queue: 'tenants', group: 'sync', key: 'acme' };
/** No handler can ask for so long a hold. These must be in force whenever the fixture is loaded. */
export const A_CENTURY = 100 * 365 * 86_400_000;

const sharedLimit = defineSharedLimit({ name: 'api', concurrency: 2, rateLimit: { max: 100, per: '1s' } });
const queueOf = (name: string) => defineQueue({ name, keep });

export const call = defineTask<string, string>({ name: 'call', queue: queueOf('calls'), sharedLimit });
export const mail = defineTask({ name: 'mail', queue: queueOf('mail'), run: () => 'sent' });
export const sync = defineTask({
  name: 'sync',
  queue: queueOf('tenants'),
  key: { of: () => TENANT.key },
  run: () => 'synced',
});
