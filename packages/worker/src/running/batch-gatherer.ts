import { after, type Handler } from '@drover/core';
import type { Slots, Slot } from '../claiming/slots.js';
import type { ActiveRun } from './active-run.js';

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
    // With all its tasks cancelled, a batch has lost its slot.
    if (this.gatherings.get(handler)?.slot.holders === 0) this.close(handler);
    const joined = this.gatherings.get(handler);
    if (joined) joined.slot.holders++;
    const gathering = joined ?? this.open(handler);
    if (!gathering) return false;
    run.slot = gathering.slot;
    gathering.runs.push(run);
    gathering.bytes += run.claim.data.length;
    const isFull = gathering.slot.holders === handler.settings.batch?.size;
    if (isFull || gathering.bytes >= MAX_BATCH_BYTES) this.close(handler);
    return true;
  }

  /** Runs what has been gathered without waiting any longer. */
  flush(): void {
    for (const handler of this.gatherings.keys()) this.close(handler);
  }

  private open(handler: Handler): Gathering | undefined {
    const slot = this.slots.openBatch(handler);
    if (!slot) return undefined;
    const cancelTimer = after(handler.settings.batch?.wait ?? 0, () => this.close(handler));
    const gathering = { runs: [], bytes: 0, slot, cancelTimer };
    this.gatherings.set(handler, gathering);
    return gathering;
  }

  private close(handler: Handler): void {
    const gathering = this.gatherings.get(handler);
    if (!gathering) return;
    gathering.cancelTimer();
    this.gatherings.delete(handler);
    this.slots.closeBatch(gathering.slot);
    const runs = gathering.runs.filter((run) => run.state === 'held');
    if (runs.length > 0) this.launch(handler, runs);
  }
}
