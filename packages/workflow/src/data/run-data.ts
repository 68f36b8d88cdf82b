import { createHash, randomUUID } from 'node:crypto';
import { applyPatch, CHANGE_PREFIX, decode, decodeChange, DroverError, encode, formatPath } from '@drover/core';
import { isThenable, memberAt, SNAPSHOT, type Patch, type Path } from '@drover/core';
import type { Store } from '../run/store.js';
import { Authors, type Lane } from './authors.js';
import { Draft, type Change } from './draft.js';

const changeKey = (index: number) => CHANGE_PREFIX + index;
/** Below this many characters of changes, a new snapshot would save too little. */
const MIN_LOG_SIZE = 4096;

type Snapshot = { data: unknown; authors: [Path, Lane][] };

/** Names one state of the stored data. The digest of the changes tells it from a state that a failover took back. */
export type DataMark = { snapshot: string; changes: number; digest: string };

/** The data as a process holds it. It can outlast a turn, and the next then applies only the changes that it missed. */
export interface DataState {
  holder: { data?: unknown };
  authors?: Authors;
  revision: number;
  snapshotSize: number;
  log: { entries: number; size: number };
  /** The latest since the snapshot was taken. */
  mark?: DataMark;
}

/**
 * A run's `ctx.data`, stored as a snapshot and the changes since. A new snapshot is taken when the changes outweigh
 * the old one, so both the journal and all that is ever written stay proportional to the work.
 */
export class RunData {
  static initialize(store: Store, data: unknown, maxSize: number): void {
    store.set(SNAPSHOT, encode({ data, authors: [] } satisfies Snapshot, 'ctx', maxSize));
  }

  /** Fetches the data that `mark` names, or only what `kept` lacks of it. */
  static async fetch(store: Store, mark: DataMark, kept: DataState | undefined): Promise<DataState> {
    if (kept?.mark?.snapshot === mark.snapshot && kept.mark.changes <= mark.changes) {
      await store.entries.fetch(changeKeys(kept.mark.changes, mark.changes));
      if (extend(kept.mark, store, mark.changes).digest === mark.digest) return { ...kept, mark };
    }
    await store.entries.fetch([SNAPSHOT, ...changeKeys(0, mark.changes)]);
    return { ...readSnapshot(store), mark };
  }

  constructor(
    private readonly store: Store,
    private readonly maxSize: number,
    readonly state = readSnapshot(store),
  ) {
    for (let text; (text = store.get(changeKey(state.log.entries)));) this.apply(text);
  }

  /** In characters, as it is stored. */
  get size(): number {
    return this.state.snapshotSize + this.state.log.size;
  }

  mark(): DataMark {
    const { mark = { snapshot: randomUUID(), changes: 0, digest: '' }, log } = this.state;
    return (this.state.mark = extend(mark, this.store, log.entries));
  }

  get value(): unknown {
    return this.state.holder.data;
  }

  /** A draft of the holder, whose one member is `data`. */
  draft(): Draft {
    return new Draft(this.state.holder, () => this.state.revision);
  }

  /** Applies all of a draft, and then `updates` to the outcome, or throws and applies nothing. */
  accept(draft: Draft | undefined, updates: readonly ((data: unknown) => void)[], lane: Lane): void {
    const changes = draft?.changes() ?? [];
    if (lane.length > 0) for (const change of changes) this.refuseConflict(change, lane);
    const patches = updates.length > 0 ? this.withUpdates(changes, updates) : changes.map(({ patch }) => patch);
    if (patches.length === 0) return;

    const text = encodeChange(lane, patches, this.maxSize);
    this.store.set(changeKey(this.state.log.entries), text);
    // From the text, so that the run holds exactly what another worker would read, and nothing that a step still holds.
    this.apply(text);
    if (this.state.log.size > Math.max(MIN_LOG_SIZE, this.state.snapshotSize)) this.takeSnapshot();
  }

  private withUpdates(changes: Change[], updates: readonly ((data: unknown) => void)[]): Patch[] {
    const merged = this.draft();
    for (const { patch } of changes) merged.replay(patch);
    for (const update of updates) refusePromise(update(merged.get('data')));
    return merged.changes().map(({ patch }) => patch);
  }

  private refuseConflict({ patch: [operation, path, value], readAt, detached }: Change, lane: Lane): void {
    if (!detached) {
      if (operation === 'append') return;
      const current = memberAt(this.state.holder, path);
      if (!this.state.authors?.wouldOverwrite(path, lane, readAt, current !== undefined)) return;
      // Two branches that raise one flag agree. Two that both count from 0 to 1 do not.
      if (readAt === undefined && Object.is(current, value)) return;
    }
    const advice = 'Give each branch a key of its own, push onto an array, or make the change in ctx.update.';
    throw new DroverError('CONFLICT', `A concurrent branch has also changed ${formatPath(path)}. ${advice}`);
  }

  private apply(text: string): void {
    const [lane, ...patches] = decodeChange<Lane>(text);
    const { state } = this;
    state.revision++;
    state.log.entries++;
    state.log.size += text.length;
    state.authors = lane.length > 0 ? (state.authors ?? new Authors()) : undefined;
    for (const patch of patches) {
      applyPatch(state.holder, patch);
      if (state.authors) for (const path of this.placesOf(patch)) state.authors.record(path, lane, state.revision);
    }
  }

  private placesOf([operation, path, items]: Patch): Path[] {
    if (operation !== 'append') return [path];
    const first = (memberAt(this.state.holder, path) as unknown[]).length - items.length;
    return items.map((_, offset) => [...path, first + offset]);
  }

  private takeSnapshot(): void {
    const snapshot: Snapshot = { data: this.value, authors: [...(this.state.authors?.list() ?? [])] };
    const text = encode(snapshot, 'ctx', Infinity);
    this.store.set(SNAPSHOT, text);
    for (const key of changeKeys(0, this.state.log.entries)) this.store.remove(key);
    Object.assign(this.state, { snapshotSize: text.length, log: { entries: 0, size: 0 }, mark: undefined });
  }
}

function changeKeys(from: number, to: number): string[] {
  return Array.from({ length: to - from }, (_, offset) => changeKey(from + offset));
}

function readSnapshot(store: Store): DataState {
  const text = store.get(SNAPSHOT) ?? '';
  const { data, authors } = decode(text) as Snapshot;
  const state: DataState = { holder: { data }, revision: 0, snapshotSize: text.length, log: { entries: 0, size: 0 } };
  for (const [path, lane] of authors) (state.authors ??= new Authors()).record(path, lane, 0);
  return state;
}

/** The mark of the data after more changes, which the store must have. */
function extend(mark: DataMark, store: Store, changes: number): DataMark {
  let { digest } = mark;
  for (const key of changeKeys(mark.changes, changes)) {
    digest = createHash('sha256')
      .update(digest + store.get(key))
      .digest('base64')
      .slice(0, 22);
  }
  return { snapshot: mark.snapshot, changes, digest };
}

function refusePromise(returned: unknown): void {
  if (!isThenable(returned)) return;
  returned.then(undefined, () => {});
  const advice = 'Await what it needs first, and then call ctx.update.';
  throw new DroverError('INVALID_ARGUMENT', `The function given to ctx.update must not be async. ${advice}`);
}

function encodeChange(lane: Lane, patches: Patch[], maxSize: number): string {
  try {
    return encode([lane, ...patches], 'The change to ctx.data', maxSize);
  } catch (error) {
    // Again one by one, for an error that names the place in the data and not in the list of patches.
    for (const [, path, value] of patches) encode(value, formatPath(path), maxSize);
    throw error;
  }
}
