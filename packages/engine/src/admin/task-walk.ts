import { performance } from 'node:perf_hooks';
import { invalid, type TaskState } from '@drover/core';
import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { attempt } from '../tasks/task-reader.js';
import { readTime } from './server-facts.js';
import { Extent } from './task-extent.js';
import { visitRows, type RowOptions, type TaskRow } from './task-rows.js';
import { orderOf, positionOf, readSlice, SOURCES, type Entry, type Position, type Source } from './task-sources.js';

export interface WalkScope extends RowOptions {
  shards: readonly Shard[];
  states: readonly TaskState[];
  /** Finished tasks outside these times are not even read. */
  since?: number;
  until?: number;
  /** The caller takes out what it finds, so it may be shown a task twice rather than miss one that moves. */
  changing?: boolean;
  /** It reads each source only as far as that reached when it came to it, so it ends however fast tasks arrive. */
  bounded?: boolean;
}

export interface Found<Item> {
  item: Item;
  entry: Entry;
}

/** How many tasks one call to Redis reads. */
export const STEP = 200;

/**
 * Goes through the tasks of many shards as if they were one queue, state by state, in bounded steps.
 * A task that stays where it is is met exactly once, whatever happens to the others.
 */
export class TaskWalk {
  /** How many entries it has looked at. */
  examined = 0;
  /** The shards that may have more in the current source, and Redis's time when it came to that source. */
  private current: { shards: readonly Shard[]; now: number; extent?: Extent } | undefined;
  /** What to add to `performance.now()` for Redis's time. */
  private clockOffset = 0;
  private lastStep: { before: Position | undefined; entries: Entry[] } = { before: undefined, entries: [] };

  private constructor(
    private readonly engine: Engine,
    private readonly scope: WalkScope,
    /** Redis's time at the first step, also when it goes on from a cursor. */
    readonly startedAt: number,
    private sourceIndex = 0,
    private position?: Position,
  ) {}

  static async open(engine: Engine, scope: WalkScope, cursor?: string): Promise<TaskWalk> {
    if (cursor === undefined) return new TaskWalk(engine, scope, await readTime(engine));
    return new TaskWalk(engine, scope, ...parseCursor(cursor));
  }

  get done(): boolean {
    return this.sourceIndex >= SOURCES.length;
  }

  /** About Redis's time, during a step. */
  get now(): number {
    return performance.now() + this.clockOffset;
  }

  /** Whether it will come again to the tasks of the last step that are left where they are. */
  get willReturn(): boolean {
    return SOURCES[this.sourceIndex]?.early ?? false;
  }

  /** How many of other clients' jobs Redis must pass to remove one of the last step. */
  get depth(): number {
    return SOURCES[this.sourceIndex]?.kind === 'wait' ? Number(this.position?.score ?? 0) : 0;
  }

  /** Goes on after the last step, or after one entry of it. */
  cursor(entry?: Entry): string | undefined {
    if (this.done) return undefined;
    const { score, id, shard } = entry ? positionOf(entry) : (this.position ?? {});
    return Buffer.from(JSON.stringify([this.startedAt, this.sourceIndex, score, id, shard])).toString('base64url');
  }

  /** Looks at up to `count` more tasks, and returns what `select` made of those that it wanted. */
  async step<Item>(select: (row: TaskRow) => Item | undefined, count = STEP): Promise<Found<Item>[]> {
    for (let source; (source = SOURCES[this.sourceIndex]); this.leaveSource()) {
      const isWanted = this.scope.states.includes(source.state) && (this.scope.changing || !source.early);
      const entries = isWanted ? await this.nextEntries(source, count) : [];
      const last = entries.at(-1);
      if (!last) continue;
      this.lastStep = { before: this.position, entries };
      this.position = positionOf(last);
      this.examined += entries.length;
      return this.read(source, entries, select);
    }
    return [];
  }

  /** Says that these jobs of the last step were taken out, which moves up those behind them in a list. */
  noteRemoved(jobIds: string[]): void {
    if (this.depth === 0 || !this.position) return;
    const { before, entries } = this.lastStep;
    const anchor = entries.findLast(({ id }) => !jobIds.includes(id));
    const earlier = before?.shard === this.position.shard ? before.id : '';
    this.position = { ...this.position, id: anchor?.id ?? earlier, score: String(this.depth - jobIds.length) };
  }

  private leaveSource(): void {
    this.sourceIndex++;
    this.position = this.current = undefined;
  }

  private async nextEntries(source: Source, count: number): Promise<Entry[]> {
    const { since, until } = this.scope;
    const { shards, now, extent } = this.current ?? (await this.enter(source));
    const share = Math.min(count, Math.ceil((2 * count) / shards.length) + 8);
    const request = { after: this.position, count: share, times: { now, since, until } };
    const slices = await Promise.all(
      shards.map(async (shard) => {
        const slice = await readSlice(this.engine, source, shard, request);
        return extent ? extent.trim(slice) : slice;
      }),
    );

    const merged = slices.flat().sort(orderOf(source)).slice(0, count);
    // Past the end of a full slice, that shard may have entries that belong in between. A list's step has one shard.
    const ends = new Set(slices.map((slice) => (source.kind === 'wait' ? slice.at(-1) : slice[share - 1])));
    const end = merged.findIndex((entry) => ends.has(entry));
    const entries = end < 0 ? merged : merged.slice(0, end + 1);

    extent?.notePassed(entries);
    // A slice of `wait` or `paused` stops at that list's end, so a short one does not mean that the other has been read.
    const taken = new Set<Entry | undefined>(extent && source.kind !== 'wait' ? entries : []);
    const hasMore = (slice: Entry[] = []) => slice.length === share || (slice.length > 0 && !taken.has(slice.at(-1)));
    this.current = { shards: shards.filter((_, index) => hasMore(slices[index])), now, extent };
    return entries;
  }

  private async enter(source: Source) {
    const { shards, bounded } = this.scope;
    const [now, extent] = await Promise.all([
      readTime(this.engine),
      bounded ? Extent.read(this.engine, source, shards) : undefined,
    ]);
    this.clockOffset = now - performance.now();
    return { shards, now, extent };
  }

  private async read<Item>(
    { state }: Source,
    entries: Entry[],
    select: (row: TaskRow) => Item | undefined,
  ): Promise<Found<Item>[]> {
    const items = new Map<Entry | undefined, Item | undefined>();
    await Promise.all(
      [...new Set(entries.map(({ shard }) => shard))].map((shard) => {
        const own = entries.filter((entry) => entry.shard === shard);
        const ids = own.map(({ id }) => id);
        return visitRows(this.engine, shard, ids, this.scope, (row, index) => {
          if (row.state === state) items.set(own[index], select(row));
        });
      }),
    );
    return entries.flatMap((entry) => {
      const item = items.get(entry);
      return item === undefined ? [] : [{ item, entry }];
    });
  }
}

function parseCursor(cursor: string): [startedAt: number, sourceIndex: number, position: Position] {
  const parts = attempt((): unknown => JSON.parse(Buffer.from(cursor, 'base64url').toString()));
  const [startedAt, source, score, id, shard] = Array.isArray(parts) ? (parts as unknown[]) : [];
  if (
    typeof startedAt === 'number' &&
    typeof source === 'number' &&
    typeof score === 'string' &&
    typeof id === 'string' &&
    typeof shard === 'string' &&
    SOURCES[source] &&
    (SOURCES[source].kind === 'wait' ? /^\d{1,10}$/ : /^(inf|-?\d+(\.\d+)?(e\+\d\d)?)$/).test(score)
  ) {
    return [startedAt, source, { score, id, shard }];
  }
  throw invalid('cursor', 'one that an earlier call returned', cursor);
}
