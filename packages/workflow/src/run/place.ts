import type { Cursor, CursorEntry } from './cursor.js';
import { collectionKey, PLACE_PREFIX } from './keys.js';
import type { Store } from './store.js';

// A cursor forgets a node as it leaves it. For a run to go on at a step that failed, it first keeps a copy: its place.

interface Place {
  entry: CursorEntry;
  /** The cursors inside the node. One that has ended has a place of its own. */
  children: [key: string, entry: string][];
  collection?: string;
}

/** What any node's state may have. */
export interface TryState {
  /** The number of its undo in the ledger. */
  debt: number;
  /** How often it was undone and then tried again. Each time it has another idempotency key. */
  generation: number;
  error: unknown;
}

/** What a second try keeps of the state of a visit that failed or was halted. */
export type Afresh = (state: object) => object;

/** The cursor of a visit that has failed or was halted, as a second try starts from it. */
export function secondTry(cursor: Cursor, afresh: Afresh = (state) => state): CursorEntry {
  const { at, round, activity } = cursor.current;
  const { debt, generation, error: _, ...state } = cursor.state<TryState>();
  const willBeUndone = debt !== undefined;
  const checkpoint = willBeUndone ? undefined : activity?.checkpoint;
  return {
    at,
    round,
    state: { ...afresh(state), generation: willBeUndone ? (generation ?? 0) + 1 : generation },
    activity: checkpoint === undefined ? undefined : { attempt: 1, checkpoint },
  };
}

export function keepPlace(store: Store, cursor: Cursor, afresh?: Afresh): void {
  const place: Place = {
    entry: secondTry(cursor, afresh),
    children: cursor.children.flatMap(({ key }) => {
      const entry = store.get(key);
      return entry === undefined ? [] : [[key, entry]];
    }),
    collection: store.get(collectionKey(cursor.key)),
  };
  store.write(PLACE_PREFIX + cursor.key, place);
}

/**
 * Puts a cursor back where it was kept, if it was. Returns whether a step within it has a new idempotency key.
 * The store must have the whole journal.
 */
export function restorePlace(store: Store, key: string, now: number): boolean {
  const place = store.read<Place>(PLACE_PREFIX + key);
  if (!place) return false;
  store.remove(PLACE_PREFIX + key);
  store.write(key, { ...place.entry, since: now });
  if (place.collection !== undefined) store.set(collectionKey(key), place.collection);
  let hasNewKey = Boolean((place.entry.state as Partial<TryState>).generation);
  for (const [child, entry] of place.children) {
    store.set(child, entry);
    if (store.read<CursorEntry>(child)?.ended && restorePlace(store, child, now)) hasNewKey = true;
  }
  return hasNewKey;
}
