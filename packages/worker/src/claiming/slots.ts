import type { Capacity, Handler } from '@drover/core';
import type { Offer } from '@drover/engine';
import type { QueueHandlers } from './queue-handlers.js';
import type { ShardState } from './shard-state.js';

/** How far a claim looks past tasks that do not fit, or that only need their key or a place in a line. */
const LOOK_AHEAD = 200;
const MAX_WINDOW = 1000;

/** A slot that one run holds, or all the runs of a batch. */
export interface Slot {
  holders: number;
  /** The handler whose batch is gathering in it. */
  gathering?: Handler;
}

export interface Reservation {
  readonly offer: Offer;
  /** Gives back what the offer reserved. */
  release: () => void;
}

/** What this worker can start now: its slots, its pools' capacity, and the places left in batches that are gathering. */
export class Slots {
  busy = 0;
  /** Prefetched tasks that wait for a slot, or that calls in flight ask for. They come before any new claim. */
  prefetched = 0;
  /** Slots on offer in calls that are in flight. */
  private reserved = 0;
  private readonly openBatches = new Map<Handler, Slot>();
  /** How much of each pool's capacity, and how many of each batch's places, are spoken for. */
  private readonly spokenFor = new Map<Capacity | Handler, number>();
  /** How many of the prefetched tasks may need each pool. */
  private readonly prefetchedFor = new Map<Capacity, number>();

  constructor(public limit: number) {}

  get free(): number {
    return Math.max(0, this.limit - this.busy - this.reserved - this.prefetched);
  }

  /** The handlers that have a batch gathering. */
  get gathering(): Iterable<Handler> {
    return this.openBatches.keys();
  }

  /** A negative count takes them off. */
  countPrefetched({ capacities }: QueueHandlers, count: number): void {
    this.prefetched += count;
    for (const capacity of capacities) addTo(this.prefetchedFor, capacity, count);
  }

  /** Whether a prefetched task can start, without taking what a call in flight has on offer. */
  hasPlaceFor(capacity: Capacity | undefined): boolean {
    return this.busy + this.reserved < this.limit && (!capacity || this.unclaimedIn(capacity) > 0);
  }

  /** A slot, unless all are busy, as they can be when the limit was lowered while a claim was in flight. */
  takeSlot(): Slot | undefined {
    if (this.busy >= this.limit) return undefined;
    this.busy++;
    return { holders: 1 };
  }

  leaveSlot(slot: Slot): void {
    if (--slot.holders > 0) return;
    this.busy--;
    // All the tasks of a batch can be cancelled while it gathers.
    this.closeBatch(slot);
  }

  /** A slot whose other places are offered to the handler's tasks, until `closeBatch`. */
  openBatch(handler: Handler): Slot | undefined {
    const slot = this.takeSlot();
    if (!slot) return undefined;
    slot.gathering = handler;
    this.openBatches.set(handler, slot);
    if (handler.capacity) addTo(this.spokenFor, handler.capacity, 1);
    return slot;
  }

  closeBatch(slot: Slot): void {
    const handler = slot.gathering;
    if (!handler) return;
    slot.gathering = undefined;
    this.openBatches.delete(handler);
    if (handler.capacity) addTo(this.spokenFor, handler.capacity, -1);
  }

  /** The most slots that a shard could fill. */
  ceiling({ handlers }: ShardState): number {
    return handlers.hasLocal
      ? Infinity
      : handlers.capacities.reduce((sum, capacity) => sum + this.startsIn(capacity), 0);
  }

  /** How many a shard could fill now, if no call in flight brought a task. */
  idleFor(state: ShardState): number {
    return Math.min(this.limit - this.busy, this.ceiling(state));
  }

  /** Whether it could claim even without a slot. */
  hasOpenBatch({ handlers }: ShardState): boolean {
    return handlers.batchHandlers.some((handler) => this.placesIn(handler) > 0);
  }

  /** Offers `slots` to a shard. They and the capacity behind them are in no other offer until it is released. */
  reserve(state: ShardState, slots: number): Reservation {
    const { keyed, limited } = state.handlers;
    const offer: Offer = { slots, window: slots + (state.sawSetAside ? LOOK_AHEAD : 0), keyed, limited };
    const needed = [...this.offerPools(state, offer), ...this.offerBatches(state, offer)];
    offer.window = Math.min(offer.window, MAX_WINDOW);
    const apply = (sign: number) => {
      this.reserved += sign * slots;
      for (const [what, count] of needed) addTo(this.spokenFor, what, sign * count);
    };
    apply(1);
    return { offer, release: () => apply(-1) };
  }

  private offerPools({ handlers }: ShardState, offer: Offer): [Capacity, number][] {
    if (handlers.capacities.length === 0) return [];
    const starts = handlers.capacities.map((capacity): [Capacity, number] => [
      capacity,
      Math.min(offer.slots, this.startsIn(capacity)),
    ]);
    // If one pool runs all the queue's tasks, `slots` is within its capacity already, and a plain offer is cheaper.
    if (!handlers.hasLocal && starts.length === 1) return starts;
    const pooled = [...handlers.byName].flatMap(([name, { capacity }]) =>
      capacity ? [[name, handlers.capacities.indexOf(capacity) + 1] as const] : [],
    );
    offer.pools = Object.fromEntries(pooled);
    offer.starts = starts.map(([, count]) => count);
    offer.window += LOOK_AHEAD;
    return starts;
  }

  private offerBatches({ handlers }: ShardState, offer: Offer): [Handler, number][] {
    if (handlers.batchHandlers.length === 0) return [];
    const places = handlers.batchHandlers.map((handler): [Handler, number] => [handler, this.placesIn(handler)]);
    const batches = places.map(
      ([{ settings }, free]) => [settings.name, { size: settings.batch?.size ?? 1, free }] as const,
    );
    offer.batches = Object.fromEntries(batches);
    offer.window += Math.max(...batches.map(([, { size, free }]) => offer.slots * (size - 1) + free));
    return places;
  }

  private unclaimedIn(capacity: Capacity): number {
    return capacity.available() - (this.spokenFor.get(capacity) ?? 0);
  }

  private startsIn(capacity: Capacity): number {
    return Math.max(0, this.unclaimedIn(capacity) - (this.prefetchedFor.get(capacity) ?? 0));
  }

  private placesIn(handler: Handler): number {
    const slot = this.openBatches.get(handler);
    if (!slot) return 0;
    return Math.max(0, (handler.settings.batch?.size ?? 1) - slot.holders - (this.spokenFor.get(handler) ?? 0));
  }
}

/** A key whose count comes to zero is dropped. */
export function addTo<Key>(counts: Map<Key, number>, key: Key, count: number): void {
  const total = (counts.get(key) ?? 0) + count;
  if (total === 0) counts.delete(key);
  else counts.set(key, total);
}
