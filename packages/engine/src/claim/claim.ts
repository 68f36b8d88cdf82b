import type { Shard } from '../layout.js';
import type { LeaseGuard } from '../leases/guard/guard.js';
import type { Links } from '../tasks/task-reader.js';

/** What only some claimed tasks have. */
export interface ClaimExtras {
  links?: Links;
  /** It was claimed only to be given its key. */
  needsKey?: boolean;
  /** The stock job scheduler that made it. */
  repeats?: string;
  attempts?: number;
  cancel?: boolean;
  /** Leases lost in a row. */
  lost?: number;
  version?: number;
  /** Turns in a row that a workflow run failed for a reason outside its nodes. */
  setbacks?: number;
  readyAt?: number;
}

/** A task under this node's lease. Times are on Redis's clock. */
export interface Claim {
  readonly shard: Shard;
  readonly jobId: string;
  readonly token: string;
  /** How often the task has been started, this time included. It tells this lease from this node's later ones. */
  readonly started: number;
  readonly name: string;
  readonly data: string;
  readonly options: string;
  readonly enqueuedAt: number;
  /** When it was first due. */
  readonly dueAt: number;
  readonly claimedAt: number;
  readonly extras: ClaimExtras;
  /** Its entry with the lease guard, which whoever takes the claim must release. */
  readonly guarded: number;
}

const FIELDS_PER_CLAIM = 8;
const NO_EXTRAS: ClaimExtras = Object.freeze({});

/** Reads what describe() in claim/lua/claim.lua wrote, and puts each lease with the guard. */
export function toClaims(shard: Shard, token: string, claimedAt: number, flat: unknown[], guard: LeaseGuard): Claim[] {
  const claims: Claim[] = [];
  for (let at = 0; at < flat.length; at += FIELDS_PER_CLAIM) {
    const jobId = flat[at] as string;
    const enqueuedAt = Number(flat[at + 4]) || claimedAt;
    const started = flat[at + 6] as number;
    claims.push({
      shard,
      token,
      claimedAt,
      jobId,
      name: flat[at + 1] as string,
      data: flat[at + 2] as string,
      options: flat[at + 3] as string,
      enqueuedAt,
      dueAt: Number(flat[at + 5]) || enqueuedAt,
      started,
      extras: (flat[at + 7] as ClaimExtras | false) || NO_EXTRAS,
      guarded: guard.hold(shard, jobId, token, started),
    });
  }
  return claims;
}
