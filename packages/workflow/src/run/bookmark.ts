import { randomUUID } from 'node:crypto';
import { KeptBetweenTurns, type Journal } from '@drover/core';
import { RunData, type DataMark, type DataState } from '../data/run-data.js';
import type { Listing } from './groups.js';
import { INPUT_KEYS, type RunInput } from './input.js';
import { BOOKMARK, INDEX } from './keys.js';
import type { SignalIndex } from './mailbox.js';
import type { WorkflowRun } from './run.js';
import type { Store } from './store.js';

/** Raise it when the entries of the index change their meaning. */
export const LAYOUT = 1;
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
  /** Of a function, which needs all its results at each wake. */
  copy?: { number: number; token: string; entries: Map<string, string> };
}

/** How a turn came by its journal, and how it helps the next turn to do so. */
export interface Resumption {
  bookmark?: Bookmark;
  input?: RunInput;
  /** Call it once the run has begun. */
  openData?(maxSize: number): RunData;
  /** Stages the index of a run whose branches are all waiting. */
  leaveIndex(run: WorkflowRun): void;
  /** For a run that has been suspended. */
  keepForNextTurn(run: WorkflowRun): void;
}

/** Of a plan. `instance` tells it from the other plans in this process. */
export type Reader = { fingerprint: string; instance: string; hasSchema?: boolean };

export const keptRuns = new KeptBetweenTurns<Kept>();

/** The bookmark of the turn before this one, if nothing has happened to the run since. */
export async function readBookmark<Mark extends Pick<Bookmark, 'layout' | 'fingerprint' | 'turn'>>(
  { fingerprint }: Reader,
  journal: Journal,
  store: Store,
): Promise<Mark | undefined> {
  if (journal.version !== undefined) await store.entries.fetch([BOOKMARK, STOPPED_MARK]);
  const mark = store.read<Mark>(BOOKMARK);
  const isStopped = store.get(STOPPED_MARK) !== undefined || mark?.fingerprint !== fingerprint;
  return mark?.layout === LAYOUT && mark.turn === journal.turn - 1 && !isStopped ? mark : undefined;
}

export function forgetIndex(store: Store): void {
  for (const key of store.keys(INDEX)) store.removeInPassing(key);
}

export async function resumeFromBookmark(reader: Reader, journal: Journal, store: Store): Promise<Resumption> {
  const bookmark = await readBookmark<Bookmark>(reader, journal, store);
  const { input, data } = await (bookmark ? fetchListed(reader, bookmark, store) : fetchAll(store));
  let id = bookmark?.id;
  return {
    bookmark,
    input,
    openData: (maxSize) => new RunData(store, maxSize, data),
    leaveIndex: (run) => leaveBookmark(run, (id ??= randomUUID())),
    keepForNextTurn: (run) => keep(reader.instance + id, run, { data: run.data.state }, run.data.size),
  };
}

/** Keeps the run's input too. */
export function keep(key: string, { input }: WorkflowRun, kept: Kept, size: number): void {
  keptRuns.put(key, { ...kept, input: input.size === undefined ? undefined : input }, (input.size ?? 0) + size);
}

async function fetchAll(store: Store): Promise<Kept> {
  await store.entries.loadAll();
  forgetIndex(store);
  return {};
}

async function fetchListed({ instance, hasSchema }: Reader, bookmark: Bookmark, store: Store): Promise<Kept> {
  store.removeInPassing(BOOKMARK);
  const kept = keptRuns.take(instance + bookmark.id);
  const [data] = await Promise.all([
    RunData.fetch(store, bookmark.data, kept?.data),
    store.entries.fetch(hasSchema && !kept?.input ? [...bookmark.keys, ...INPUT_KEYS] : bookmark.keys),
  ]);
  return { data, input: kept?.input };
}

function leaveBookmark(run: WorkflowRun, id: string): void {
  for (const prepare of run.beforeSuspension) prepare();
  const { keys, groups } = run.groups.writeListings();
  const debts = run.ledger.listForWake(run.header.retries > 0);
  const bookmark: Bookmark = {
    layout: LAYOUT,
    fingerprint: run.plan.fingerprint,
    turn: run.journal.turn,
    id,
    keys: [...keys, ...debts.keys],
    groups,
    data: run.data.mark(),
    signals: run.mailbox.index,
    unreadDebts: debts.unread,
  };
  run.store.set(BOOKMARK, JSON.stringify(bookmark));
}
