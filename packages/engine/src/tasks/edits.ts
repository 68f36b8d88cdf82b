import type { HistoryEntry } from '@drover/core';
import type { Viewer } from '../encryption/viewer.js';
import type { Engine } from '../engine.js';
import type { TaskAddress } from '../layout/shards.js';

const MAX_EDITS = 10;
const MAX_KEPT_BYTES = 1024 * 1024;
const EDITED = { name: 'Edited', message: 'An operator replaced the input.' };

/** An entry of `d.edits`. It is apart from `d.history`, whose entries Lua and version 0.1 take for failures. */
export interface StoredEdit {
  at: number;
  attempt: number;
  /** Of the input that was replaced, as it was stored. */
  size: number;
  input?: string;
}

/** Room goes first to the input that the task was enqueued with, and then to the latest. */
export function addEdit(earlier: StoredEdit[], edit: StoredEdit): StoredEdit[] {
  const [first, ...later] = [...earlier, edit];
  let room = MAX_KEPT_BYTES;
  const fit = (entry: StoredEdit) => {
    const bytes = Buffer.byteLength(entry.input ?? '');
    if (bytes > room) return { ...entry, input: undefined };
    room -= bytes;
    return entry;
  };
  const latestFirst = later.slice(1 - MAX_EDITS).reverse();
  return [fit(first), ...latestFirst.map(fit).reverse()];
}

export async function readEdits({ connection }: Engine, { shard, jobId }: TaskAddress): Promise<StoredEdit[]> {
  const stored = await connection.send((client) => client.hget(shard.base + jobId, 'd.edits'));
  return JSON.parse(stored ?? '[]') as StoredEdit[];
}

export function showEdits(viewer: Viewer, edits: StoredEdit[]): HistoryEntry[] {
  return edits.map(({ at, attempt, size, input }) => {
    const entry = { type: 'edited' as const, attempt, at: new Date(at), error: { ...EDITED } };
    if (input === undefined) return { ...entry, inputSize: size };
    const own = viewer.forPart();
    try {
      return { ...entry, input: own.value('input', input), ...own.marks };
    } catch {
      // An input may have been replaced because it could not be decoded.
      return { ...entry, input };
    }
  });
}
