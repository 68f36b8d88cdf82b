import { after, type Handler } from '@drover/core';
import type { Slots, Slot } from '../claiming/slots.js';
import type { ActiveRun } from './run.js';

/** A batch starts early once its inputs are this large. */
const MAX_BATCH_BYTES = 32 * 1024 * 1024;

interface Gathering {
  runs: ActiveRun[];
  bytes: number;
  slot: Slot;
  cancelTimer: () => void;
}

/** Collects the tasks of each batch handler in one slot, until it is full or `wait` has passed. */
export class BatchGatherer {
  private readonly gatherings = new Map<Handler, Gathering>();

  constructor(
    private readonly slots: Slots,
    private readonly launch: (handler: Handler, runs: ActiveRun[]) => void,
  ) {}

  /** Returns false if it needs a slot and there is none. */
  add(handler: Handler, run: ActiveRun): boolean {
    this.countPlaces(handler);
    const joined = this.gatherings.get(handler);
    if (joined) joined.slot.holders++;
    const gathering = joined ?? this.open(handler);
    if (!gathering) return false;
    run.slot = gathering.slot;
    gathering.runs.push(run);
    gathering.bytes += run.claim.data.length;
    // A task that is cancelled meanwhile gives up its place.
    run.onReleased = () => this.countPlaces(handler);
    if (this.countPlaces(handler) === 0 || gathering.bytes >= MAX_BATCH_BYTES) this.close(handler);
    return true;
  }

  /** Runs what has been gathered without waiting any longer. */
  flush(): void {
    for (const handler of this.gatherings.keys()) this.close(handler);
  }

  private countPlaces(handler: Handler): number {
    const taken = this.gatherings.get(handler)?.slot.holders;
    const places = (handler.settings.batch?.size ?? 1) - (taken ?? 0);
    // With all its tasks cancelled, its slot is gone too.
    if (taken === 0) this.close(handler);
    if (taken) this.slots.openPlaces.set(handler, places);
    return places;
  }

  private open(handler: Handler): Gathering | undefined {
    const slot = this.slots.takeSlot();
    if (!slot) return undefined;
    const gathering = {
      runs: [],
      bytes: 0,
      slot,
      cancelTimer: after(handler.settings.batch?.wait ?? 0, () => this.close(handler)),
    };
    this.gatherings.set(handler, gathering);
    if (handler.capacity) this.slots.promise(handler.capacity, 1);
    return gathering;
  }

  private close(handler: Handler): void {
    const gathering = this.gatherings.get(handler);
    gathering?.cancelTimer();
    this.gatherings.delete(handler);
    this.slots.openPlaces.delete(handler);
    if (handler.capacity) this.slots.promise(handler.capacity, -1);
    const runs = gathering?.runs.filter((run) => run.phase === 'held') ?? [];
    if (runs.length > 0) this.launch(handler, runs);
  }
}
