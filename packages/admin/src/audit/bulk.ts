import { createHash } from 'node:crypto';
import { definedIn, hasCode, pick } from '@drover/core';
import type { BulkOutcome, TaskAdmin, TaskFilter } from '../api/tasks.js';
import { GrowingEntry, type Account, type Recorder } from './recorder.js';

/** Their values are no task's data. Any other filter is only named. */
// prettier-ignore
const PLAIN_FILTERS: (keyof TaskFilter)[] = [
  'queue', 'state', 'task', 'parent', 'version', 'node', 'since', 'until', 'needsAttention', 'schedule',
];

const digest = (cursor: string) => createHash('sha256').update(cursor).digest('base64url').slice(0, 16);

/** A bulk change is one entry, through however many cursors it goes. */
export async function recordBulk(
  recorder: Recorder,
  bulk: TaskAdmin['bulk'],
  ...[action, filter, options = {}]: Parameters<TaskAdmin['bulk']>
): Promise<BulkOutcome> {
  const { dryRun, cursor, onProgress = () => {} } = options ?? {};
  const isMalformed = typeof options !== 'object' || options === null || typeof onProgress !== 'function';
  if (dryRun || isMalformed) return bulk(action, filter, options);

  const earlier =
    typeof cursor === 'string' ? await recorder.log.findUnfinished(digest(cursor)).catch(() => undefined) : undefined;
  const entry = new GrowingEntry(recorder, earlier?.text);
  const accountOf = (outcome: BulkOutcome, isWhole: boolean): Account => ({
    target: filter?.queue ?? '*',
    queue: filter?.queue,
    next: outcome.cursor && digest(outcome.cursor),
    detail: {
      action,
      matched: outcome.matched + Number(earlier?.note.detail.matched ?? 0),
      changed: outcome.changed + Number(earlier?.note.detail.changed ?? 0),
      ...(!isWhole && { cutShort: true }),
      ...describeFilter(filter ?? {}),
    },
  });

  let soFar: BulkOutcome | undefined;
  try {
    const outcome = await bulk(action, filter, {
      ...options,
      onProgress(progress) {
        soFar = progress;
        if (progress.changed > 0) entry.saveIfDue(() => accountOf(progress, false));
        onProgress(progress);
      },
    });
    await entry.save(accountOf(outcome, outcome.cursor === undefined));
    return outcome;
  } catch (error) {
    if (soFar?.changed || hasCode(error, 'OUTCOME_UNKNOWN')) {
      await entry.save(accountOf(soFar ?? { matched: 0, changed: 0 }, false));
    }
    throw error;
  }
}

function describeFilter(filter: TaskFilter) {
  const plain = pick(filter, PLAIN_FILTERS);
  const others = Object.keys(definedIn(filter)).filter((name) => !(name in plain));
  return { filter: plain, ...(others.length > 0 && { alsoFilteredBy: others }) };
}
