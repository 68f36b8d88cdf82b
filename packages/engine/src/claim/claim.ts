import { offsetsOf, TUPLES } from '../layout/constants.js';
import { publicId, type Shard } from '../layout/shards.js';
import type { LeaseGuard } from '../leases/guard/guard.js';
import { NO_OPTIONS, readOptions, type TaskOptions } from '../tasks/stored-options.js';
import type { Links } from '../tasks/task-reader.js';

/** What only some claimed tasks have. */
interface ClaimExtras {
  links?: Links;
  /** It was claimed only to be given its key. */
  needsKey?: boolean;
  /** The BullMQ job scheduler that made it, for stock/on-demand.ts. */
  repeats?: string;
  /** How many it has used. */
  attempts?: number;
  /** It has been asked to cancel. */
  cancel?: boolean;
  /** Leases lost in a row, as upkeep/lua/suspicion.lua counts them. */
  lost?: number;
  /** The sizes of the groups in which it has run as a suspect. */
  groups?: number[];
  /** How often workers have put it back for lack of its code. */
  bounces?: number;
  /** The fingerprint of a secret that it needs, and that this worker lacks. */
  lacks?: string;
  /** Of a workflow run that has begun. */
  version?: number;
  /** When such a run's first turn started. */
  began?: number;
  /** Of such a run's large input, which is then left out of `data`. */
  inputSize?: number;
  /** Turns in a row that a workflow run failed for a reason outside its nodes. */
  setbacks?: number;
  /** When it last became ready, if it has been started before. */
  readyAt?: number;
  /** Why its options cannot be read. It then has none, and must fail. */
  damage?: unknown;
}

/** A task under this node's lease, in one form whichever client added it. Times are on Redis's clock. */
export interface Claim {
  readonly shard: Shard;
  readonly jobId: string;
  /** The id that users see. */
  readonly id: string;
  readonly token: string;
  /** How often the task has been started, this time included. It tells this lease from this node's later ones. */
  readonly started: number;
  readonly name: string;
  readonly data: string;
  readonly options: TaskOptions;
  readonly enqueuedAt: number;
  /** When it was first due. */
  readonly scheduledFor: number;
  /** Its options and due time as they are stored. */
  readonly optionsText: string;
  readonly dueAt: number;
  readonly claimedAt: number;
  readonly extras: ClaimExtras;
  /** Its entry with the lease guard, which whoever takes the claim must release. */
  readonly guarded: number;
  /** The batch of writes with the last commit to its journal under this lease, or 0. */
  committed: number;
}

const FIELD = offsetsOf(TUPLES.Claim, 0);
const NO_EXTRAS: ClaimExtras = Object.freeze({});

/** Reads what appendClaim() in claim/lua/claim.lua wrote, and puts each lease with the guard. */
export function toClaims(shard: Shard, token: string, claimedAt: number, flat: unknown[], guard: LeaseGuard): Claim[] {
  const claims: Claim[] = [];
  for (let at = 0; at < flat.length; at += FIELD.SIZE) {
    const jobId = flat[at + FIELD.id] as string;
    const id = publicId({ shard, jobId });
    const optionsText = flat[at + FIELD.options] as string;
    const enqueuedAt = Number(flat[at + FIELD.enqueuedAt]) || claimedAt;
    const dueAt = Number(flat[at + FIELD.dueAt]) || enqueuedAt;
    const started = flat[at + FIELD.started] as number;
    let extras = (flat[at + FIELD.extras] as ClaimExtras | false) || NO_EXTRAS;
    let options = NO_OPTIONS;
    try {
      options = readOptions(optionsText, id !== jobId);
    } catch (damage) {
      extras = { ...extras, damage };
    }
    claims.push({
      shard,
      token,
      claimedAt,
      jobId,
      id,
      name: flat[at + FIELD.name] as string,
      data: flat[at + FIELD.data] as string,
      options,
      optionsText,
      enqueuedAt,
      dueAt,
      scheduledFor: dueAt + (options.delay ?? 0),
      started,
      extras,
      guarded: guard.hold(shard, jobId, token, started),
      committed: 0,
    });
  }
  return claims;
}
