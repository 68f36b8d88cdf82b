import { performance } from 'node:perf_hooks';
import { invalid, type TaskState } from '@drover/core';
import type { Engine, HandOffRelay, StoredQueue } from '@drover/engine';
import { CHANGES, Selection, TaskChanges, TaskWalk, type Change, type TaskRow } from '@drover/engine/admin';
import type { BulkOptions, BulkOutcome } from '../api/tasks.js';
import { hasArrived, hasComeBack, isExempt } from './spared.js';
import { matches, toScope, type Search } from './filter.js';

/** Changes to many tasks, one bounded step after another. */
export class Bulk {
  readonly changes: TaskChanges;

  constructor(
    private readonly engine: Engine,
    private readonly handOffs: HandOffRelay,
  ) {
    this.changes = new TaskChanges(engine, handOffs);
  }

  async run(action: Change, search: Search, options: BulkOptions & { within?: number } = {}): Promise<BulkOutcome> {
    const { dryRun, within = Infinity, signal, onProgress } = options;
    const deadline = performance.now() + within;
    const states = search.states.filter((state) => CHANGES[action].some((other) => other === state));
    const { position, given } = this.readBookmarks(options);
    const scope = { ...toScope({ ...search, states }), changing: !dryRun, bounded: true };
    const walk = await TaskWalk.open(this.engine, scope, position);
    const selection = given ?? (dryRun ? await Selection.create(this.engine, walk.startedAt) : undefined);
    const wasCounted = dryRun ? undefined : await selection?.load();

    const span = { began: selection?.countedAt ?? walk.startedAt, now: () => walk.now };
    const isWanted = (row: TaskRow) =>
      !isExempt(row, action) &&
      !hasComeBack(row, action, span) &&
      // A dry run takes what it finds: its selection, and not a time, bounds the change.
      (dryRun || (wasCounted ? wasCounted(row) : !hasArrived(row, states, span))) &&
      matches(search, row);
    const isLeft = (row: TaskRow) => row.needsAttention && !search.needsAttention && action !== 'evict';

    const tally = new Tally(action);
    do {
      const found = (await walk.step((row) => (isWanted(row) ? withoutInput(row) : undefined))).map(({ item }) => item);
      const rows = found.filter((row) => !isLeft(row));
      const addresses = rows.map(({ address }) => address);
      if (dryRun) await selection?.add(rows);
      const changed = dryRun ? 0 : await this.changes.applyToStep(action, states, walk, addresses);
      if (walk.willReturn) tally.addEarly(changed);
      else tally.add(rows, changed, found.length - rows.length);
      onProgress?.(tally.outcome());
    } while (!walk.done && !signal?.aborted && performance.now() < deadline);

    const outcome = tally.outcome();
    if (dryRun) outcome.selection = selection?.id;
    if (!walk.done) outcome.cursor = [walk.cursor(), selection?.id].filter(Boolean).join('.');
    return outcome;
  }

  /** Deletes a queue's tasks in these states, and passes on whatever it still owes to other queues. */
  async clear(queue: StoredQueue, action: 'delete' | 'evict', states: TaskState[], selection?: string) {
    const search = { queues: [queue], states, needsInput: false, tests: [] };
    const { changed } = await this.run(action, search, { selection });
    await Promise.all(queue.shards.map((shard) => this.handOffs.relay(shard)));
    return changed;
  }

  /** A cursor carries its selection, so that going on from it never widens a change. */
  private readBookmarks({ cursor, selection, dryRun }: BulkOptions) {
    if (cursor !== undefined && typeof cursor !== 'string') throw invalid('cursor', 'text', cursor);
    const [position, carried] = cursor?.split('.') ?? [];
    if (selection !== undefined && (cursor === undefined ? dryRun : selection !== carried)) {
      throw invalid('selection', cursor === undefined ? 'left out of a dry run' : 'that of the cursor', selection);
    }
    const id = selection === undefined ? carried : selection;
    return { position, given: id === undefined ? undefined : new Selection(this.engine, id) };
  }
}

/** Or a step would hold all of its large inputs at once. */
function withoutInput(row: TaskRow): TaskRow {
  return { ...row, input: noInput };
}

const noInput = () => undefined;

class Tally {
  private matched = 0;
  private changed = 0;
  private leftForAttention = 0;
  private restarts = 0;

  constructor(private readonly action: Change) {}

  add(rows: TaskRow[], changed: number, leftForAttention: number): void {
    this.matched += rows.length;
    this.changed += changed;
    this.leftForAttention += leftForAttention;
    if (this.action !== 'retry') return;
    this.restarts += rows.filter((row) => row.version !== undefined && !row.needsAttention).length;
  }

  /** Of a step whose other tasks the walk will meet again. */
  addEarly(changed: number): void {
    this.matched += changed;
    this.changed += changed;
  }

  outcome(): BulkOutcome {
    const { matched, changed, leftForAttention, restarts } = this;
    return { matched, changed, ...(leftForAttention > 0 && { leftForAttention }), ...(restarts > 0 && { restarts }) };
  }
}
