import { clip, type UnopenedMarks } from '@drover/core';
import { maySeeSealed, type Engine, type TaskAddress } from '@drover/engine';
import { visitRows, type RowInput, type TaskRow } from '@drover/engine/admin';
import type { TaskSummary } from '../api/tasks.js';
import { briefError } from '../failures/groups.js';
import { toJson } from '../json/index.js';
import { MAX_PREVIEWED_INPUT } from './filter.js';

const PREVIEW_LENGTH = 200;

export interface Item {
  summary: TaskSummary;
  /** Set if its input was too large to be read. */
  unread?: TaskAddress;
}

export function toItem(row: TaskRow): Item {
  const { id, task, queue, state, priority, key, attempts, node, enqueuedAt, startedAt, finishedAt, nextRunAt } = row;
  const times = { enqueuedAt, startedAt, finishedAt, nextRunAt };
  const details = {
    ...(row.unreadBytes === undefined ? previewOf(row.input()) : sizeOf(row.unreadBytes)),
    error: row.error && briefError(row.error),
    version: row.version,
    needsAttention: row.needsAttention || undefined,
    ...(row.counts && { fanOut: true as const, progress: row.counts }),
    ...(row.unopenedError && { [row.unopenedError]: true }),
  };
  const summary = { id, task, queue, state, priority, key, attempts, node, ...times, ...details };
  return { summary, unread: row.unreadBytes === undefined ? undefined : row.address };
}

/** A sealed input is larger than what it holds, so a page's large ones are read after all, a few at a time. */
export async function toSummaries(engine: Engine, items: Item[]): Promise<TaskSummary[]> {
  const large = maySeeSealed(engine) ? items.filter(({ unread }) => unread) : [];
  for (const shard of new Set(large.flatMap(({ unread }) => unread?.shard ?? []))) {
    const own = large.filter(({ unread }) => unread?.shard === shard);
    const ids = own.flatMap(({ unread }) => unread?.jobId ?? []);
    await visitRows(engine, shard, ids, { maxInput: Number.MAX_SAFE_INTEGER }, (row, index) => {
      const { bytes = 0, ...input } = row.input();
      Object.assign((own[index] as Item).summary, bytes > MAX_PREVIEWED_INPUT ? sizeOf(bytes) : previewOf(input));
    });
  }
  return items.map(({ summary }) => summary);
}

const sizeOf = (bytes: number) => ({ inputPreview: `(${bytes} bytes)` });

function previewOf({ value, unopened }: RowInput): { inputPreview: string } & UnopenedMarks {
  if (unopened) return { inputPreview: unopened, [unopened]: true, unopened: { input: unopened } };
  return { inputPreview: value === undefined ? '' : clip(toJson(value), PREVIEW_LENGTH) };
}
