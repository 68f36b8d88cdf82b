import { decode, DroverError, encode, isThenable } from '@drover/core';
import type { Store } from '../run/store.js';
import { Authors, type Lane } from './authors.js';
import { Draft, type Change } from './draft.js';
import { applyPatch, formatPath, memberAt, type Patch, type Path } from './patch.js';

const SNAPSHOT = 'data';
const changeKey = (index: number) => `change:${index}`;
/** Below this many characters of changes, a new snapshot would save too little. */
const MIN_LOG_SIZE = 4096;

type Snapshot = { data: unknown; authors: [Path, Lane][] };

/**
 * A run's `ctx.data`, stored as a snapshot and the changes since. A new snapshot is taken when the changes outweigh
 * the old one, so both the journal and all that is ever written stay proportional to the work.
 */
export class RunData {
  private readonly holder: { data?: unknown };
  private authors: Authors | undefined;
  private revision = 0;
  private log = { entries: 0, size: 0 };

  static initialize(store: Store, data: unknown, maxSize: number): void {
    store.set(SNAPSHOT, encode({ data, authors: [] } satisfies Snapshot, 'ctx', maxSize));
  }

  constructor(
    private readonly store: Store,
    private readonly maxSize: number,
  ) {
    const { data, authors } = decode(store.get(SNAPSHOT) ?? '') as Snapshot;
    this.holder = { data };
    for (const [path, lane] of authors) (this.authors ??= new Authors()).record(path, lane, 0);
    for (let text; (text = store.get(changeKey(this.log.entries)));) this.apply(text);
  }

  get value(): unknown {
    return this.holder.data;
  }

  /** A draft of the holder, whose one member is `data`. */
  draft(): Draft {
    return new Draft(this.holder, () => this.revision);
  }

  /** Applies all of a draft, and then `updates` to the outcome, or throws and applies nothing. */
  accept(draft: Draft | undefined, updates: readonly ((data: unknown) => void)[], lane: Lane): void {
    const changes = draft?.changes() ?? [];
    if (lane.length > 0) for (const change of changes) this.refuseConflict(change, lane);
    const patches = updates.length > 0 ? this.withUpdates(changes, updates) : changes.map(({ patch }) => patch);
    if (patches.length === 0) return;

    const text = encodeChange(lane, patches, this.maxSize);
    this.store.set(changeKey(this.log.entries), text);
    // From the text, so that the run holds exactly what another worker would read, and nothing that a step still holds.
    this.apply(text);
    if (this.log.size > Math.max(MIN_LOG_SIZE, this.store.get(SNAPSHOT)?.length ?? 0)) this.takeSnapshot();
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
      const current = memberAt(this.holder, path);
      if (!this.authors?.wouldOverwrite(path, lane, readAt, current !== undefined)) return;
      // Two branches that raise one flag agree. Two that both count from 0 to 1 do not.
      if (readAt === undefined && Object.is(current, value)) return;
    }
    const advice = 'Give each branch a key of its own, push onto an array, or make the change in ctx.update.';
    throw new DroverError('CONFLICT', `A concurrent branch has also changed ${formatPath(path)}. ${advice}`);
  }

  private apply(text: string): void {
    const [lane, ...patches] = decode(text) as [Lane, ...Patch[]];
    this.revision++;
    this.log.entries++;
    this.log.size += text.length;
    this.authors = lane.length > 0 ? (this.authors ?? new Authors()) : undefined;
    for (const patch of patches) {
      applyPatch(this.holder, patch);
      if (this.authors) for (const path of this.placesOf(patch)) this.authors.record(path, lane, this.revision);
    }
  }

  private placesOf([operation, path, items]: Patch): Path[] {
    if (operation !== 'append') return [path];
    const first = (memberAt(this.holder, path) as unknown[]).length - items.length;
    return items.map((_, offset) => [...path, first + offset]);
  }

  private takeSnapshot(): void {
    const snapshot: Snapshot = { data: this.value, authors: [...(this.authors?.list() ?? [])] };
    this.store.set(SNAPSHOT, encode(snapshot, 'ctx', Infinity));
    for (let index = 0; index < this.log.entries; index++) this.store.remove(changeKey(index));
    this.log = { entries: 0, size: 0 };
  }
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
