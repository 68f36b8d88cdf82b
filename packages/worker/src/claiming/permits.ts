import { performance } from 'node:perf_hooks';
import { pairs, tendLines } from '@drover/engine';
import type { Claim, Engine, ExchangeReply, Grant, Offer, Permit } from '@drover/engine';
import type { LeaseGuard } from '@drover/engine/leases/guard';
import type { ShardState } from './shard-state.js';
import { SharedLimit } from './shared-limit.js';
import { addTo } from './slots.js';

const MAX_PER_GRANT = 1000;

/** What a shard's last reply said of its lines. */
interface Demand {
  /** By limit. */
  waiting: Map<string, number>;
  isOpen: boolean;
}

/** The permits that go with one call to a shard. */
export interface OfferedPermits {
  /** Gives each claim that needs one its permit, for `take`. */
  assign(claims: readonly Claim[]): void;
  /** Once those claims have started. The other permits go back. */
  settle(): void;
}

/** Gets the permits of shared limits for the tasks that wait for them, just before the call that would claim those. */
export class Permits {
  /** Told of a shard for which it has become worth asking. */
  onDue: (state: ShardState) => void = () => {};
  private readonly limits = new Map<string, SharedLimit>();
  private readonly demands = new Map<ShardState, Demand>();
  /** Shards whose next tasks had permits and still did not fit, as in a full pool. They wait for room, not for permits. */
  private readonly unfit = new Set<ShardState>();
  /** By shard and limit, how many permits its calls in flight have asked for. */
  private readonly asked = new Map<string, number>();
  private readonly assigned = new Map<Claim, Permit>();

  constructor(
    private readonly engine: Engine,
    private readonly guard: LeaseGuard,
    private readonly lease: number,
  ) {}

  /** Whether tasks wait in the shard for a limit that may have permits. */
  isDue(state: ShardState): boolean {
    return this.demands.has(state) && this.dueLines(state).length > 0;
  }

  /** Whether that is reason enough for a call. */
  callsFor(state: ShardState): boolean {
    return this.demands.get(state)?.isOpen === true && !this.unfit.has(state) && this.isDue(state);
  }

  /** Whether every limit that the shard's tasks wait for has said to ask later. */
  isResting(state: ShardState): boolean {
    const names = [...(this.demands.get(state)?.waiting.keys() ?? [])];
    return !names.some((name) => this.limitNamed(name).isDue(state.shard.queue));
  }

  /** Whether it knows of tasks in the limit's line, and will be told when to ask for them. */
  isWaiting(state: ShardState, limit: string): boolean {
    const demand = this.demands.get(state);
    return demand?.isOpen === true && demand.waiting.has(limit);
  }

  /** Takes note of a reply's lines. Returns its status once those count as work too. */
  heard(
    state: ShardState,
    { lines, status, claims }: ExchangeReply,
    offer: Offer | undefined,
  ): ExchangeReply['status'] {
    const known = pairs<string, number>(lines?.waiting ?? []).filter(([name]) => state.handlers.sharedLimits.has(name));
    if (lines && known.length > 0) this.demands.set(state, { waiting: new Map(known), isOpen: lines.isOpen });
    else this.demands.delete(state);

    if (offer?.grants && status === 'blocked') this.unfit.add(state);
    else if (!this.demands.has(state) || (offer?.grants && claims.length > 0)) this.unfit.delete(state);

    if (status !== 'idle' || !lines?.isOpen) return status;
    if (this.unfit.has(state)) return 'blocked';
    if (!this.isDue(state)) return 'idle';
    return offer?.slots === 0 ? 'blocked' : 'more';
  }

  /** Adds to `offer` as many permits as it can get and use. `idle` is how many slots the shard could fill in all. It never rejects. */
  async extend(offer: Offer, state: ShardState, idle: number): Promise<OfferedPermits> {
    const { shard, handlers } = state;
    const [askedAt, shardTime] = [performance.now(), state.now()];
    const grants = new Map<string, { grant: Grant; used: number }>();
    const wants = this.dueLines(state).map(({ name, waiting }) => {
      return { name, want: Math.min(waiting, placesIn(offer, name), MAX_PER_GRANT) };
    });
    const count = (sign: number) => wants.forEach(({ name, want }) => addTo(this.asked, shard.own + name, sign * want));

    count(1);
    const requests = wants.map(async ({ name, want }) => {
      const [limit, known] = [handlers.sharedLimits.get(name), this.limitNamed(name)];
      const life = known.grantLife;
      const request = { shard, want, life, waiting: this.waitingIn(shard.queue, name), places: Math.max(want, idle) };
      const grant = limit && want > 0 && (await known.ask({ limit, ...request }));
      if (!grant || grant.permits.length === 0) return;
      grants.set(name, { grant, used: 0 });
      // The shard's clock need not agree with the limit's.
      const expiresAt = shardTime + life;
      (offer.grants ??= new Map()).set(name, { count: grant.permits.length, issuedAt: grant.issuedAt, expiresAt });
    });
    await Promise.all(requests);

    return {
      assign: (claims) => {
        for (const claim of claims) {
          const given = claim.extras.needsKey ? undefined : grants.get(offer.limited?.get(claim.name) ?? '');
          const permit = given?.grant.permits[given.used++];
          if (permit) this.assigned.set(claim, permit);
        }
        count(-1);
      },
      settle: () => {
        for (const [name, { grant, used }] of grants) {
          grant.settle(used);
          this.limitNamed(name).took(performance.now() - askedAt);
        }
      },
    };
  }

  /** The claim's permit, if it needs one. The taker must release it. */
  take(claim: Claim): Permit | undefined {
    const permit = this.assigned.size > 0 ? this.assigned.get(claim) : undefined;
    if (permit) this.assigned.delete(claim);
    return permit;
  }

  /** A limit may have permits to give or, without a name, any may. */
  wake(name?: string): void {
    for (const [known, limit] of this.limits) if (name === undefined || name === known) limit.wake();
  }

  /** Gives back what is left, and leaves the lines of `served` to other workers. */
  async leave(served: Iterable<ShardState>): Promise<void> {
    const limited = [...served].filter(({ exchange }) => exchange.hasLimits);
    await Promise.allSettled([
      ...[...this.limits.values()].map(({ account }) => account.close()),
      ...limited.map(({ shard }) => tendLines(this.engine, shard, [])),
    ]);
  }

  close(): void {
    for (const limit of this.limits.values()) limit.close();
  }

  private dueLines(state: ShardState): { name: string; waiting: number }[] {
    const { shard, handlers } = state;
    return [...(this.demands.get(state)?.waiting ?? [])]
      .map(([name, size]) => ({ name, waiting: size - (this.asked.get(shard.own + name) ?? 0) }))
      .filter(({ name, waiting }) => waiting > 0 && handlers.sharedLimits.has(name))
      .filter(({ name }) => this.limitNamed(name).isDue(shard.queue));
  }

  private waitingIn(queue: string, limit: string): number {
    let total = 0;
    for (const [{ shard }, { waiting }] of this.demands) if (shard.queue === queue) total += waiting.get(limit) ?? 0;
    return total;
  }

  private limitNamed(name: string): SharedLimit {
    let limit = this.limits.get(name);
    if (limit) return limit;
    limit = new SharedLimit(this.engine, name, this.guard, this.lease, (queue) => {
      for (const [state, { waiting, isOpen }] of this.demands) {
        const isConcerned = waiting.has(name) && (queue ?? state.shard.queue) === state.shard.queue;
        if (isConcerned && isOpen && !this.unfit.has(state)) this.onDue(state);
      }
    });
    this.limits.set(name, limit);
    return limit;
  }
}

/** The most tasks of a limit that an offer can take. */
function placesIn({ slots, batches = {}, limited }: Offer, limit: string): number {
  const ofBatches = Object.entries(batches).filter(([task]) => limited?.get(task) === limit);
  return Math.max(slots, ...ofBatches.map(([, { size, free }]) => slots * size + free));
}
