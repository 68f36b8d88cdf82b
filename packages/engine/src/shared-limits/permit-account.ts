import { performance } from 'node:perf_hooks';
import { after, Routine, type SharedLimitDefinition } from '@drover/core';
import type { Engine } from '../engine.js';
import { SHARED } from '../layout/constants.js';
import { sharedLimitPrefixes, type Prefixes } from '../layout/keys.js';
import type { Shard } from '../layout/shards.js';
import type { LeaseGuard } from '../leases/guard/guard.js';
import { script } from '../scripts/script.js';
import { registerSharedLimit, sharedLimitJson } from './control.js';

/** The right to start one task of a shared limit, and then to go on running it. */
export interface Permit {
  /** Whether its grant has expired. A start now would not be counted in the right window. */
  isStale(): boolean;
  /** As `LeaseGuard.limit` does for its task's lease. */
  guardUntil(deadline: number): void;
  /** Its run has ended. */
  release(): void;
}

export interface Grant {
  readonly permits: readonly Permit[];
  /** On the limit's clock. */
  readonly issuedAt: number;
  /** If there are fewer than were wanted, the milliseconds until it is worth asking again. */
  readonly retryIn: number | undefined;
  /** Says that the first `used` have started tasks, and gives back the rest. */
  settle(used: number): void;
}

export interface PermitRequest {
  limit: SharedLimitDefinition;
  shard: Shard;
  want: number;
  /** How many tasks the queue has in line. */
  waiting: number;
  /** How many this node could start now, if it shared its slots with no other shard. */
  places: number;
  /** For how many milliseconds the permits can wait to be used. */
  life: number;
}

type Answer = { count: number; issuedAt: number; retryIn?: number; wasLost?: boolean };

const ask = script<Answer>('shared-limits/ask');
const account = script<boolean>('shared-limits/account');
const MAX_PER_CALL = 2000;

export const { LONGEST_GRANT } = SHARED;

/** One node's permits of one shared limit: it asks for them, keeps them alive as leases are, and gives them back. */
export class PermitAccount {
  private readonly prefixes: Prefixes;
  /** The permits of running tasks, each with its entry with the lease guard and `performance.now()` at its last renewal. */
  private readonly running = new Map<string, { guarded: number; renewedAt: number }>();
  /** For each grant that is on its way to a shard, the function that cancels its timer. */
  private readonly unsettled = new Set<() => void>();
  private readonly settled: [grant: string, count: number, used: number][] = [];
  private readonly ended: string[] = [];
  /** Its calls never overlap, so a renewal cannot bring back a permit that has been released. */
  private readonly reporter: Routine;
  private sequence = 0;

  /** `onRoom` is called when what this node gave back has made it worth asking again. */
  constructor(
    private readonly engine: Engine,
    private readonly name: string,
    private readonly guard: LeaseGuard,
    private readonly lease: number,
    private readonly onRoom: () => void,
  ) {
    this.prefixes = sharedLimitPrefixes(engine.namespace, name);
    const every = Math.min(lease / 10, 400);
    const purpose = `account for the permits of shared limit "${name}"`;
    this.reporter = new Routine({ purpose, logger: engine.logger, every, runOnce: () => this.report() }).start(every);
  }

  async ask({ limit, shard, want, waiting, places, life }: PermitRequest): Promise<Grant> {
    const { engine, lease, name } = this;
    const id = `${engine.id}:${++this.sequence}`;
    let startBy = performance.now() + life;
    const asker = { node: engine.id, queue: shard.queue, shard: shard.index, lease };
    const args = { ...asker, grant: id, want, waiting, places, life, code: sharedLimitJson(limit) };
    const { count, issuedAt, retryIn, wasLost } = await engine.run(ask, this.prefixes, args).catch((error: unknown) => {
      // Redis may have granted them all the same.
      this.settled.push([id, want, 0]);
      throw error;
    });
    if (wasLost) registerSharedLimit(engine, name).catch(() => {});
    if (count === 0) return { permits: [], issuedAt, retryIn, settle() {} };

    const isStale = () => performance.now() > startBy;
    const permits = Array.from({ length: count }, (_, index) => this.open(`${id}:${index + 1}`, isStale));
    // A shard that does not answer must not keep the permits from other queues.
    const cancelExpiry = after(startBy - performance.now(), () => {
      startBy = -Infinity;
      settle(0);
    });
    const settle = (used: number) => {
      if (!this.unsettled.delete(cancelExpiry)) return;
      cancelExpiry();
      for (let index = used + 1; index <= count; index++) this.forget(`${id}:${index}`);
      this.settled.push([id, count, used]);
      this.reporter.wake();
    };
    this.unsettled.add(cancelExpiry);
    return { permits, issuedAt, retryIn, settle };
  }

  /** Sends what is left to say. */
  async close(): Promise<void> {
    await this.reporter.stop();
    while (this.settled.length + this.ended.length > 0) await this.report();
  }

  /** Without a last word. What it has not given back lapses. */
  abandon(): void {
    void this.reporter.stop();
    for (const cancelExpiry of this.unsettled) cancelExpiry();
  }

  private open(id: string, isStale: () => boolean): Permit {
    const guarded = this.guard.hold(this.prefixes, id, this.engine.id, 0);
    this.running.set(id, { guarded, renewedAt: -Infinity });
    return {
      isStale,
      guardUntil: (deadline) => {
        if (this.running.has(id)) this.guard.limit(guarded, deadline);
      },
      release: () => {
        if (!this.forget(id)) return;
        this.ended.push(id);
        this.reporter.wake();
      },
    };
  }

  private forget(id: string): boolean {
    const permit = this.running.get(id);
    if (permit) this.guard.release(permit.guarded);
    return this.running.delete(id);
  }

  private async report(): Promise<number | undefined> {
    const { engine, lease, running } = this;
    const sentAt = performance.now();
    const due = [...running].filter(([, { renewedAt }]) => sentAt - renewedAt >= lease / 4).map(([id]) => id);
    const some = <Item>(list: Item[]) => list.slice(0, MAX_PER_CALL);
    const [settled, renewed, ended] = [some(this.settled), some(due), some(this.ended)];
    if (settled.length + renewed.length + ended.length === 0) return undefined;
    const args = { node: engine.id, limit: this.name, lease, settled, renewed, ended };
    const hasRoom = await engine.run(account, this.prefixes, args, Math.min(lease, engine.connection.timeout));
    this.settled.splice(0, settled.length);
    this.ended.splice(0, ended.length);
    for (const permit of renewed.map((id) => running.get(id))) if (permit) permit.renewedAt = sentAt;
    if (hasRoom) this.onRoom();
    return due.length > renewed.length || this.settled.length + this.ended.length > 0 ? 0 : undefined;
  }
}
