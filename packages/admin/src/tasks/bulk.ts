import { performance } from 'node:perf_hooks';
import { invalid, type TaskState } from '@drover/core';
import type { Engine, HandOffRelay, StoredQueue } from '@drover/engine';
import { Selection, TaskChanges, TaskWalk, type Change, type TaskRow } from '@drover/engine/admin';
import { ACTIONS_BY_STATE, type BulkOptions, type BulkOutcome, type Exemption } from '../api/tasks.js';
import { exemptionOf, hasArrived, hasComeBack } from './spared.js';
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
    const states = search.states.filter((state) => action === 'evict' || ACTIONS_BY_STATE[state].includes(action));
    const { position, given } = this.readBookmarks(options);
    const scope = {
      ...toScope({ ...search, states }),
      changing: !dryRun,
      bounded: true,
      judgesRuns: action === 'retryStep',
    };
    const walk = await TaskWalk.open(this.engine, scope, position);
    const selection = given ?? (dryRun ? await Selection.create(this.engine, walk.startedAt) : undefined);
    const wasCounted = dryRun ? undefined : await selection?.load();

    const span = { began: selection?.countedAt ?? walk.startedAt, now: () => walk.now };
    const isInReach = (row: TaskRow) =>
      !hasComeBack(row, action, span) &&
      // A dry run takes what it finds: its selection, and not a time, bounds the change.
      (dryRun || (wasCounted ? wasCounted(row) : !hasArrived(row, states, span)));
    const isLeft = (row: TaskRow) => row.needsAttention && !search.needsAttention && action !== 'evict';
    // A parent that goes on makes a new child, so the old one would do the same work again, for nobody.
    const isForParent = (row: TaskRow) => row.parentId !== undefined && action === 'retryStep';

    const tally = {
      matched: 0,
      changed: 0,
      leftForAttention: 0,
      leftToParents: 0,
      restarts: 0,
      refused: 0,
      unsearched: 0,
      duplicates: 0,
      exempt: {} as NonNullable<BulkOutcome['exempt']>,
    };
    do {
      let unsearched = 0;
      const exemptions: Exemption[] = [];
      const select = (row: TaskRow) => {
        const verdict = isInReach(row) && matches(search, row);
        const exemption = exemptionOf(row, action);
        // A run that this very change has cancelled is met again, as it waits to undo its steps.
        const mayBeOwn = exemption === 'cancelling' && !dryRun && (tally.changed > 0 || position !== undefined);
        if (verdict && exemption && !mayBeOwn) exemptions.push(exemption);
        if (verdict === undefined && !exemption) unsearched++;
        return verdict && !exemption ? withoutInput(row) : undefined;
      };
      const found = (await walk.step(select)).map(({ item }) => item);
      const meant = found.filter((row) => !isLeft(row));
      const own = meant.filter((row) => !isForParent(row));
      const rows = own.filter((row) => row.canRetryStep !== false);
      const addresses = rows.map(({ address }) => address);
      if (dryRun) await selection?.add(rows);
      const { changed, duplicates } = dryRun
        ? { changed: 0, duplicates: 0 }
        : await this.changes.applyToStep(action, states, walk, addresses);
      tally.changed += changed;
      if (walk.willReturn) {
        // The tasks that it left are counted when the walk meets them again.
        tally.matched += changed;
      } else {
        tally.matched += rows.length;
        tally.leftForAttention += found.length - meant.length;
        tally.leftToParents += meant.length - own.length;
        tally.unsearched += unsearched;
        tally.duplicates += duplicates;
        for (const why of exemptions) tally.exempt[why] = (tally.exempt[why] ?? 0) + 1;
        tally.refused += own.length - rows.length;
        if (action === 'retry') tally.restarts += rows.filter(startsOver).length;
      }
      onProgress?.(toOutcome(tally));
    } while (!walk.done && !signal?.aborted && performance.now() < deadline);

    const outcome = toOutcome(tally);
    if (dryRun) outcome.selection = selection?.id;
    if (!walk.done) outcome.cursor = [walk.cursor(), selection?.id].filter(Boolean).join('.');
    return outcome;
  }

  /** Deletes a queue's tasks in these states, and passes on whatever it still owes to other queues. */
  async clear(queue: StoredQueue, action: 'delete' | 'evict', states: TaskState[], selection?: string) {
    const search = { queues: [queue], states, needsInput: false, tests: [] };
    // Before their children, whose ends would complete them.
    if (action === 'evict') await this.run(action, { ...search, states: ['suspended'], tests: [isFanOut] });
    const { changed } = await this.run(action, search, { selection });
    await Promise.all(queue.shards.map((shard) => this.handOffs.relay(shard)));
    return changed;
  }

  /** For a queue that is being deleted, once its tasks have been. */
  purgeFanOuts(queue: StoredQueue): Promise<void> {
    return this.handOffs.fanOuts.purge(queue);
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

/** Lets go of a row's input, or a step would hold all of its large inputs at once. */
function withoutInput(row: TaskRow): TaskRow {
  return { ...row, input: noInput, meta: noInput, pastErrors: noErrors };
}

const noInput = () => ({});
const noErrors = () => [];

const isFanOut = (row: TaskRow) => row.counts !== undefined;

const startsOver = (row: TaskRow) => row.version !== undefined && !row.needsAttention;

function toOutcome(tally: BulkOutcome): BulkOutcome {
  const {
    matched,
    changed,
    leftForAttention,
    leftToParents,
    restarts,
    refused,
    unsearched,
    duplicates,
    exempt = {},
  } = tally;
  return {
    matched,
    changed,
    ...(leftForAttention && { leftForAttention }),
    ...(leftToParents && { leftToParents }),
    ...(restarts && { restarts }),
    ...(refused && { refused }),
    ...(unsearched && { unsearched }),
    ...(duplicates && { duplicates }),
    ...(Object.keys(exempt).length > 0 && { exempt: { ...exempt } }),
  };
}
