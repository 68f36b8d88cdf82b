import type { Handler } from '@drover/core';
import type { WorkerSettings } from '../options.js';
import { Pace } from './pace.js';
import type { ShardState } from './shard-state.js';
import { addTo, type Reservation, type Slots } from './slots.js';

/** With the concurrency, this bounds the tasks that a crash can repeat. */
const MAX_PREFETCHED = 500;
/** A task that has waited in the worker for this many milliseconds goes back. */
const LONGEST_WAIT = 50;
const FIRST_REACH = 2;

/** What a shard's replies have shown. */
interface ShardRecord {
  /** The most to ask of it in one call. It grows with what the last call brought. */
  reach: number;
  /** If not, its next task may be one that needs a slot, so a call is made only with one. */
  wasFilled: boolean;
}

/** Decides how many tasks to claim beyond the free slots, and from which shards. */
export class Prefetch {
  readonly pace = new Pace();
  private readonly records = new Map<ShardState, ShardRecord>();
  /** By shard, how many calls in flight ask for such tasks. */
  private readonly asking = new Map<ShardState, number>();

  constructor(
    private readonly settings: Pick<WorkerSettings, 'prefetch' | 'lease'>,
    private readonly slots: Slots,
  ) {}

  /** How many tasks may be waiting in the worker or on their way to it. */
  get window(): number {
    const { prefetch, lease } = this.settings;
    // The guard does not keep a prefetched task's lease, so that must outlast the wait with ease.
    const isSafe = prefetch && 2 * this.pace.roundTrip + LONGEST_WAIT < lease / 2;
    return isSafe ? Math.min(this.pace.startsSoon, MAX_PREFETCHED) : 0;
  }

  get shardsAsked(): Iterable<ShardState> {
    return this.asking.keys();
  }

  /** Whether the shard brought all that it was last asked for. */
  isExpected(state: ShardState): boolean {
    return this.records.get(state)?.wasFilled === true;
  }

  /** The most to prefetch in the shard's next call, which may also offer a slot. */
  ceiling(state: ShardState, hasSlot: boolean): number {
    const { reach, wasFilled } = this.recordOf(state);
    if (!(hasSlot || wasFilled) || state.handlers.onOrphan === 'fail') return 0;
    for (const handler of state.handlers.byName.values()) if (this.suits(handler)) return reach;
    return 0;
  }

  /** The same reservation, with `count` more tasks in its offer. The shard's ceiling must have allowed them. */
  extend(reservation: Reservation, state: ShardState, count: number): Reservation {
    const { handlers } = state;
    const { offer } = reservation;
    const quick = [...handlers.byName].filter(([, handler]) => this.suits(handler));
    offer.prefetch = count;
    offer.quick = Object.fromEntries(quick.map(([name]) => [name, true]));
    const apply = (sign: number) => {
      this.slots.countPrefetched(handlers, sign * count);
      addTo(this.asking, state, sign);
    };
    apply(1);
    return {
      offer,
      release() {
        reservation.release();
        apply(-1);
      },
    };
  }

  answered(state: ShardState, asked: number, brought: number): void {
    const record = this.recordOf(state);
    record.wasFilled = brought === asked;
    record.reach = Math.max(record.wasFilled ? record.reach : 0, FIRST_REACH + 2 * brought);
  }

  /** Its tasks had to go back, so it starts small again. */
  reset(state: ShardState): void {
    this.records.delete(state);
  }

  /** By when the tasks of a reply must have started. Times are on the clock of `performance.now`. */
  deadline(leasedAt: number, readAt: number): number {
    // If the event loop was blocked, the reply had arrived long before it was read.
    const arrivedAt = Math.min(readAt, leasedAt + 2 * this.pace.roundTrip);
    return Math.min(arrivedAt + LONGEST_WAIT, leasedAt + this.settings.lease / 2);
  }

  /** The claim script checks the rest, which depends on the queue's stored settings and on the task itself. */
  private suits(handler: Handler): boolean {
    const { keyLimits, sharedLimit, batch, version } = handler.settings;
    return !keyLimits && !sharedLimit && !batch && version === undefined && this.pace.isQuick(handler);
  }

  private recordOf(state: ShardState): ShardRecord {
    let record = this.records.get(state);
    if (!record) this.records.set(state, (record = { reach: FIRST_REACH, wasFilled: false }));
    return record;
  }
}
