import { DroverError } from '@drover/core';
import type { Claim } from '../claim/claim.js';
import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

/** `cancel` and `message` are held too, and say what a notice would have said. */
export type LeaseStatus = 'held' | 'lost' | 'cancel' | 'message';

const renew = script<LeaseStatus[]>('leases/renew');

/** Makes each lease last `lease` milliseconds from now. */
export function renewLeases(
  engine: Engine,
  shard: Shard,
  claims: readonly Claim[],
  lease: number,
): Promise<LeaseStatus[]> {
  const leases = claims.map(({ jobId, token, started }) => [jobId, token, started]);
  return engine.run(renew, shard, { leases, lease: String(lease) }, Math.min(lease, engine.connection.timeout));
}

export function leaseLost(): DroverError {
  return new DroverError(
    'LEASE_LOST',
    'This worker no longer holds the task, and another may be running it. Stop working on it.',
  );
}
