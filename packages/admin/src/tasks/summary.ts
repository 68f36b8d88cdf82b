import { clip, type UnopenedMarks } from '@drover/core';
import { maySeeSealed, type Engine, type TaskAddress } from '@drover/engine';
import { visitRows, type RowInput, type TaskRow } from '@drover/engine/admin';
import type { TaskSummary } from '../api/tasks.js';
import { briefError } from '../failures/groups.js';
import { toJson } from '../json/index.js';
import { MAX_PREVIEWED_INPUT } from './filter.js';

const PREVIEW_LENGTH = 200;
/** Of inputs that are too large for a preview, sealed or not. */
const MAX_MEASURED_PER_PAGE = 8 * 1024 * 1024;

export interface Item {
  summary: TaskSummary;
  /** Set if its input was too large to be read. */
  unread?: TaskAddress & { bytes: number };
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
  return { summary, unread: row.unreadBytes === undefined ? undefined : { ...row.address, bytes: row.unreadBytes } };
}

/** A sealed input is larger than what it holds, so large ones are read after all. Past a limit, their stored size must do. */
export async function toSummaries(engine: Engine, items: Item[]): Promise<TaskSummary[]> {
  let room = MAX_MEASURED_PER_PAGE;
  const isWorthReading = (bytes: number) => bytes <= 2 * MAX_PREVIEWED_INPUT || (room -= bytes) >= 0;
  const large = maySeeSealed(engine) ? items.filter(({ unread }) => unread && isWorthReading(unread.bytes)) : [];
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
