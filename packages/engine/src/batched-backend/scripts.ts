import type { RedisClient } from 'bullmq';
import { Packr } from 'msgpackr';
import { Script } from '../script.js';

const SCRIPTS = {
  'add-jobs': new Script(new URL('./lua/add-jobs.lua', import.meta.url)),
  'complete-jobs': new Script(new URL('./lua/complete-jobs.lua', import.meta.url)),
};

const packr = new Packr({ useRecords: false, encodeUndefinedAsNil: true });
const prepared = new WeakSet<RedisClient>();

/** Runs through BullMQ's own client, whichever driver is behind it. That client takes replies as text only. */
export function runScript<Reply>(
  client: RedisClient,
  name: keyof typeof SCRIPTS,
  prefix: string,
  args: object,
): Promise<Reply> {
  if (!prepared.has(client)) {
    for (const [each, { source }] of Object.entries(SCRIPTS)) {
      client.defineCommand(`drover:${each}`, { numberOfKeys: 1, lua: source });
    }
    prepared.add(client);
  }
  return client.runCommand(`drover:${name}`, [prefix, packr.pack(args)]);
}
