import { Packr } from '@drover/core';
import type { RedisClient } from 'bullmq';
import { script } from '../../scripts/script.js';

const SCRIPTS = {
  'add-jobs': script('stock/batched-backend/add-jobs'),
  'complete-jobs': script('stock/batched-backend/complete-jobs'),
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
