import { randomUUID } from 'node:crypto';
import { KeptBetweenTurns, type Journal } from '@drover/core';
import { RunData, type DataMark, type DataState } from '../data/run-data.js';
import type { Plan } from '../plan.js';
import type { Listing } from './groups.js';
import { INPUT_KEYS, type RunInput } from './input.js';
import { BOOKMARK, INDEX } from './keys.js';
import type { SignalIndex } from './mailbox.js';
import type { WorkflowRun } from './run.js';
import type { Store } from './store.js';

/** Raise it when the entries of the index change their meaning. */
const LAYOUT = 1;
/** Marks a run that was stopped where it was. The engine sets and reads this entry too. */
export const STOPPED_MARK = 'changed';

/**
 * What a run leaves as it is suspended, so that the next turn, on any worker, can read only what it needs. It holds for
 * that turn alone: after a crash, or a turn that left none, the journal is read whole.
 */
export interface Bookmark extends Listing {
  layout: number;
  fingerprint: string;
  turn: number;
  /** The same in each bookmark of an unbroken series. */
  id: string;
  data: DataMark;
  signals: SignalIndex;
  unreadDebts: number;
}

/** Users' code reads the input and the data without waiting, so a process needs them whole, and gets each only once. */
export interface Kept {
  input?: RunInput;
  data?: DataState;
}

export interface Resumption extends Kept {
  bookmark?: Bookmark;
}

const keptRuns = new KeptBetweenTurns<Kept>();

/** Fills the store with what a turn starts from. */
export async function resume(plan: Plan, journal: Journal, store: Store): Promise<Resumption> {
  if (journal.version !== undefined) await store.entries.fetch([BOOKMARK, STOPPED_MARK]);
  const bookmark = store.read<Bookmark>(BOOKMARK);
  const isStopped = store.get(STOPPED_MARK) !== undefined || bookmark?.fingerprint !== plan.fingerprint;
  if (bookmark?.layout !== LAYOUT || bookmark.turn !== journal.turn - 1 || isStopped) {
    await store.entries.loadAll();
    for (const key of store.keys(INDEX)) store.removeInPassing(key);
    return {};
  }
  store.removeInPassing(BOOKMARK);
  const kept = keptRuns.take(plan.instance + bookmark.id);
  const [data] = await Promise.all([
    RunData.fetch(store, bookmark.data, kept?.data),
    store.entries.fetch(plan.input && !kept?.input ? [...bookmark.keys, ...INPUT_KEYS] : bookmark.keys),
  ]);
  return { bookmark, data, input: kept?.input };
}

/** Stages the index of a run whose branches are all waiting. */
export function leaveBookmark(run: WorkflowRun): void {
  for (const prepare of run.beforeSuspension) prepare();
  const { keys, groups } = run.groups.writeListings();
  const debts = run.ledger.listForWake(run.header.retries > 0);
  const bookmark: Bookmark = {
    layout: LAYOUT,
    fingerprint: run.plan.fingerprint,
    turn: run.journal.turn,
    id: (run.bookmarkId ??= randomUUID()),
    keys: [...keys, ...debts.keys],
    groups,
    data: run.data.mark(),
    signals: run.mailbox.index,
    unreadDebts: debts.unread,
  };
  run.store.set(BOOKMARK, JSON.stringify(bookmark));
}

/** For a run that has been suspended. */
export function keepForNextTurn({ plan, bookmarkId, input, data }: WorkflowRun): void {
  const kept = { input: input.size === undefined ? undefined : input, data: data.state };
  keptRuns.put(plan.instance + bookmarkId, kept, (input.size ?? 0) + data.size);
}
