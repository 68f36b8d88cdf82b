import { performance } from 'node:perf_hooks';
import { hasCode, isUnanswered, pause, type ErrorRecord, type KeyLimits } from '@drover/core';
import type { Engine } from '../engine.js';
import { groupedKey, keyLimitsJson } from '../enqueue/new-task.js';
import { redisKey } from '../layout/keys.js';
import type { Shard } from '../layout/shards.js';
import type { LeaseGuard } from '../leases/guard/guard.js';
import { bytesIn } from '../scripts/call-size.js';
import { ReplyStagger } from '../scripts/reply-stagger.js';
import { pairs, script } from '../scripts/script.js';
import { toClaims, type Claim } from './claim.js';

/** How a claim ends. `attempts` is the number used, this one included. */
export type ClaimOutcome =
  | { type: 'completed'; result: string; attempts: number; isWorkflow?: boolean }
  /** `stopReason` is the start of a message that is sealed, and too long to quote. */
  | { type: 'failed'; error: ErrorRecord; attempts: number; exhausted: boolean; stopReason?: string }
  | { type: 'retry'; error: ErrorRecord; attempts: number; when: number | Date }
  | { type: 'cancelled'; error?: ErrorRecord; attempts?: number; stopReason?: string }
  | { type: 'crashed'; error: ErrorRecord; attempts: number }
  | { type: 'moved'; shard: number }
  | { type: 'snooze'; delay: number }
  | { type: 'suspend'; until: number | undefined; cancelling: boolean }
  | { type: 'keyed'; key: string; limits: KeyLimits }
  /** Put back at the front: after it began, before it began, or from among the prefetched. */
  | { type: 'interrupted' | 'unstarted' | 'returned' }
  /**
   * Left to a worker that has its handler, or the secret with the fingerprint `needs`. With `keepsPlace` it has yet to get
   * its key, and later tasks of ordered keys wait for that.
   */
  | { type: 'unserved'; needs?: string; hasRun?: boolean; keepsPlace?: boolean };

/** What Redis made of an outcome. A pending cancellation can change its type. */
export type Applied = ClaimOutcome['type'] | 'lost' | 'refused';

export interface Settlement {
  readonly claim: Claim;
  readonly outcome: ClaimOutcome;
  /** Redis's time at its start, if that was later than its claim. */
  readonly startedAt?: number;
}

/** How much a worker can start. See claim/lua/claim.lua. */
export interface Offer {
  slots: number;
  window: number;
  keyed?: Record<string, true>;
  pools?: Record<string, number>;
  starts?: number[];
  batches?: Record<string, { size: number; free: number }>;
  prefetch?: number;
  quick?: Record<string, true>;
  limited?: ReadonlyMap<string, string>;
  grants?: Map<string, { count: number; issuedAt: number; expiresAt: number }>;
}

/** The tasks of a shard that wait for shared limits. */
export interface Lines {
  /** Each limit's name, and then how many wait for it. */
  waiting: (string | number)[];
  /** Whether the call put more in line. */
  hasGrown: boolean;
  /** Whether the queue's own limits would let one start. */
  isOpen: boolean;
}

export interface ExchangeReply {
  /** Redis's time. */
  now: number;
  /** By position, the settlements that did not apply as they were. */
  changed: Map<number, Applied> | undefined;
  claims: Claim[];
  /** How many of the claims, at their end, have no slot yet. */
  prefetched: number;
  status: 'more' | 'blocked' | 'idle' | 'unconfigured' | 'shut';
  /** Milliseconds until a delayed task, a resting key or the rate limit gives reason to look again. */
  dueIn: number | undefined;
  /** Whether the shard has new hand-offs to relay. */
  posted: boolean;
  droppedFailed: number;
  lines: Lines | undefined;
}

type RawReply = [
  number,
  (number | Applied)[],
  unknown[],
  number,
  ExchangeReply['status'],
  number,
  boolean,
  number,
  Lines?,
];

const exchange = script<RawReply>('claim/exchange');
const MAX_REFUSALS = 3;

/** A node's finish-and-claim calls on one shard. */
export class ShardExchange {
  /** Whether replies are to have `lines`. */
  hasLimits = false;
  /** Each call in flight has a lane, which names the receipt that replays its reply. The lane's next call replaces that. */
  private readonly freeLanes: number[] = [];
  private readonly stagger = new ReplyStagger();
  /** By lane, `performance.now()` when its call was first sent. */
  private readonly sentAt: number[] = [];
  private sequence = 0;
  private readonly lease: string;
  private readonly secrets: string | undefined;

  constructor(
    private readonly engine: Engine,
    readonly shard: Shard,
    private readonly guard: LeaseGuard,
    lease: number,
  ) {
    this.lease = String(lease);
    this.secrets = engine.cipher.fingerprints.join(' ') || undefined;
  }

  /** `performance.now()` when the oldest call in flight was first sent, or Infinity. */
  get unansweredSince(): number {
    return Math.min(...this.sentAt);
  }

  /**
   * Keeps trying through an outage, until the connection is closed. `onStalled` is called at the first timeout: from then
   * on the offer is withdrawn, though the reply may still bring what the first try claimed.
   */
  async send(
    settlements: readonly Settlement[],
    offer: Offer | undefined,
    onStalled: () => void,
  ): Promise<ExchangeReply> {
    const { engine, shard, lease } = this;
    const lane = this.freeLanes.pop() ?? this.sentAt.length;
    this.sentAt[lane] = performance.now();
    const sequence = ++this.sequence;
    const token = `${engine.id}:${sequence}`;
    const args = {
      node: engine.id,
      token,
      lease,
      lane: String(lane),
      sequence,
      offer,
      hasLimits: this.hasLimits || undefined,
      secrets: this.secrets,
      // Many times faster than flatMap.
      outcomes: ([] as unknown[]).concat(...settlements.map(toWire)),
    };
    const receipt = redisKey(shard, 'exchangeReceipt', `${engine.id}:${lane}`);
    const guarded = this.guard.holdUnread(shard, receipt, token, sequence);
    try {
      const [now, changed, claimed, prefetched, status, dueIn, posted, droppedFailed, lines] = await this.persist(
        args,
        onStalled,
      );
      if (status === 'shut') engine.gate.onRefused();
      await this.stagger.pass();
      const claims = toClaims(shard, token, now, claimed, this.guard);
      return {
        now,
        changed: changed.length > 0 ? new Map(pairs<number, Applied>(changed)) : undefined,
        claims,
        prefetched,
        status,
        dueIn: dueIn < 0 ? undefined : dueIn,
        posted,
        droppedFailed,
        lines,
      };
    } finally {
      this.guard.release(guarded);
      this.sentAt[lane] = Infinity;
      this.freeLanes.push(lane);
    }
  }

  private async persist(args: { offer: Offer | undefined }, onStalled: () => void): Promise<RawReply> {
    for (let failures = 0, refusals = 0; ; failures++) {
      try {
        return await this.engine.run(exchange, this.shard, args);
      } catch (error) {
        if (hasCode(error, 'TOO_LARGE')) throw error;
        if (failures === 0) onStalled();
        args.offer = undefined;
        if (this.engine.connection.isClosed || (!isUnanswered(error) && ++refusals === MAX_REFUSALS)) throw error;
        await pause(100);
      }
    }
  }
}

/** No less than it takes in a call. */
export function settlementBytes({ claim, outcome }: Settlement): number {
  return bytesIn(outcome.type === 'completed' ? outcome.result : outcome) + 3 * claim.jobId.length + 100;
}

/** In the order of `TUPLES.Settlement`. claim/lua/settle.lua reads `value`, `attempts` and `options` by the outcome's type. */
function toWire({ claim, outcome, startedAt }: Settlement): unknown[] {
  const { jobId, token, started, extras, committed } = claim;
  const { discard } = claim.options;
  const wire = (value: unknown = false, attempts?: number, options: object | false = false) => [
    jobId,
    token,
    started,
    outcome.type,
    value,
    attempts?.toString() ?? false,
    options,
    startedAt?.toString() ?? false,
  ];
  // A run that ends by itself clears the suspicion that it kills workers.
  const survived = extras.lost ? true : undefined;
  switch (outcome.type) {
    case 'completed': {
      const { result, attempts, isWorkflow } = outcome;
      // An outcome without options takes the script's shortest path.
      const isPlain = !discard && !isWorkflow && !survived && !extras.links;
      return wire(result, attempts, !isPlain && { discard: discard?.completed, isWorkflow, survived });
    }
    case 'failed':
      return wire(outcome.error, outcome.attempts, {
        exhausted: outcome.exhausted,
        discard: discard?.failed,
        stopReason: outcome.stopReason,
        committed,
      });
    case 'retry':
      return wire(outcome.error, outcome.attempts, {
        survived,
        ...(outcome.when instanceof Date ? { at: outcome.when.getTime() } : { delay: outcome.when }),
      });
    case 'unserved':
      return wire(outcome.needs, undefined, { hasRun: outcome.hasRun, keepsPlace: outcome.keepsPlace });
    case 'moved':
      return wire(outcome.shard);
    case 'crashed':
      return wire(outcome.error, outcome.attempts);
    case 'cancelled':
      return wire(outcome.error, outcome.attempts, { committed, stopReason: outcome.stopReason });
    case 'snooze':
      return wire(outcome.delay, undefined, { survived });
    case 'suspend':
      return wire(outcome.until === undefined ? undefined : Math.ceil(outcome.until), undefined, {
        survived,
        cancelling: outcome.cancelling,
        committed,
      });
    case 'keyed':
      return wire(groupedKey(outcome.limits.group, outcome.key), undefined, {
        keyLimits: keyLimitsJson(outcome.limits),
      });
    default:
      return wire(undefined, undefined, { survived: outcome.type === 'interrupted' && survived });
  }
}
