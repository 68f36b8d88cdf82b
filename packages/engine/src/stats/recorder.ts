import { performance } from 'node:perf_hooks';
import type { Engine } from '../engine.js';
import { SHARED } from '../layout/constants.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { flatten, newCounts, type Counts, type StatsRow } from './counts.js';
import { MINUTE } from './range.js';

interface Batch {
  rows: StatsRow[];
  sequence: number;
  madeAt: number;
}

const write = script<boolean>('stats/write');
const ROWS_PER_CALL = 100;
/** While Redis takes none, the oldest minutes beyond this many rows are dropped. A row takes about 3 kB. */
const MOST_ROWS_WAITING = 500;
/** One for the process, so that a node's numbers go on rising if it serves a queue anew. */
let sequence = 0;

/** What a node has counted of one queue, until Redis has it. */
export class StatsRecorder {
  private readonly minutes = new Map<number, Map<string, Counts>>();
  /** Redis may have it already, so it is sent again as it is. */
  private unconfirmed: Batch | undefined;
  private writing: Promise<void> | undefined;

  /** `home` is the queue's first shard. */
  constructor(
    private readonly engine: Engine,
    private readonly home: Shard,
  ) {}

  /** Where to count what happened to a task at `time`, on Redis's clock. They must be used at once. */
  countsOf(task: string, time: number): Counts {
    const minute = Math.floor(time / MINUTE);
    const names = this.minutes.get(minute) ?? this.open(minute);
    let counts = names.get(task);
    if (!counts) names.set(task, (counts = newCounts()));
    return counts;
  }

  get hasUnwritten(): boolean {
    return this.minutes.size > 0 || this.unconfirmed !== undefined;
  }

  /** Writes what has been counted. If a write is on its way, it only waits for that. */
  write(): Promise<void> {
    return (this.writing ??= this.writeAll().finally(() => (this.writing = undefined)));
  }

  private open(minute: number): Map<string, Counts> {
    let rows = 0;
    for (const names of this.minutes.values()) rows += names.size;
    for (const [old, names] of this.minutes) {
      if (rows <= MOST_ROWS_WAITING || old >= minute - 1) break;
      this.minutes.delete(old);
      rows -= names.size;
    }
    const names = new Map<string, Counts>();
    this.minutes.set(minute, names);
    return names;
  }

  private async writeAll(): Promise<void> {
    // Its receipt may be about to expire, and it is better lost than counted twice.
    const isInDoubt = this.unconfirmed && performance.now() - this.unconfirmed.madeAt > SHARED.STATS_RECEIPT_LIFE / 2;
    if (this.unconfirmed && !isInDoubt) await this.send(this.unconfirmed);
    this.unconfirmed = undefined;
    // What is counted during a call waits for the next heartbeat, unless there was too much for one.
    for (let isFull = true; isFull && this.minutes.size > 0;) {
      const rows = this.takeRows();
      await this.send({ rows, sequence: ++sequence, madeAt: performance.now() });
      isFull = rows.length === ROWS_PER_CALL;
    }
  }

  private async send(batch: Batch): Promise<void> {
    const { engine, home } = this;
    this.unconfirmed = batch;
    await engine.errands.run(write, home, { node: engine.id, sequence: batch.sequence, rows: batch.rows });
    this.unconfirmed = undefined;
  }

  private takeRows(): StatsRow[] {
    const rows: StatsRow[] = [];
    for (const [minute, names] of this.minutes) {
      for (const [task, counts] of names) {
        if (rows.length === ROWS_PER_CALL) return rows;
        rows.push([task, minute * MINUTE, flatten(counts)]);
        names.delete(task);
      }
      this.minutes.delete(minute);
    }
    return rows;
  }
}
