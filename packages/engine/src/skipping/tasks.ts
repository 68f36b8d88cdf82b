import type { Engine } from '../engine.js';
import type { HandOffRelay } from '../hand-offs/relay.js';
import type { Shard } from '../layout/shards.js';
import { pairs, script } from '../scripts/script.js';

interface Facts extends Record<'hasHandOffs' | 'hasFanOuts' | 'hasKeyHolds' | 'hasSchedules', boolean> {
  /** Rate limits that are used up. One without a key is the queue's, and stops all that waits. */
  rests: { key?: string; endsAt: number; waiting?: number }[];
}
type Timed = 'delayed' | 'expiring';

/** What waits for a time in a shard. The times are on Redis's clock. */
export type Outlook = Facts & Record<Timed, [jobId: string, at: string][]> & { shard: Shard };

const outlook = script<Facts & Record<Timed, string[]>>('skipping/outlook');
const release = script<true>('skipping/release');
const expire = script<boolean>('skipping/expire');
const wake = script<true>('skipping/wake');

/** It leaves out rate limits whose `per` is under `longWindow`. */
export async function readOutlook(engine: Engine, shard: Shard, longWindow: number): Promise<Outlook> {
  const { delayed, expiring, ...facts } = await engine.run(outlook, shard, { longWindow });
  return { ...facts, shard, delayed: pairs(delayed), expiring: pairs(expiring) };
}

export async function releaseEarly(engine: Engine, shard: Shard, ids: string[], areSlots = false): Promise<void> {
  await engine.run(release, shard, { ids, areSlots });
}

export async function wakeWorkerOf(engine: Engine, shard: Shard): Promise<void> {
  await engine.run(wake, shard, {});
}

export async function expireEarly(engine: Engine, handOffs: HandOffRelay, shard: Shard, ids: string[]): Promise<void> {
  if (await engine.run(expire, shard, { ids })) await handOffs.relay(shard);
}
