import { createHash } from 'node:crypto';
import { clip, type ErrorRecord } from '@drover/core';
import type { TaskRow } from '@drover/engine/admin';
import type { FailureGroup } from './api-tasks.js';
import { errorPattern, shapeOf } from './error-pattern.js';

const EXAMPLES = 5;
const MAX_MESSAGE = 500;
const NO_ERROR = { name: 'Error', message: '' };

export function failureId(row: TaskRow, pattern = errorPattern(row.error ?? NO_ERROR)): string {
  return createHash('sha256')
    .update(JSON.stringify([row.queue, row.task, row.needsAttention, shapeOf(pattern)]))
    .digest('hex')
    .slice(0, 16);
}

/** An error, then its inner errors and its causes, at any depth. */
export function errorsWithin(error: ErrorRecord): ErrorRecord[] {
  return [error, ...[...(error.errors ?? []), ...(error.cause ? [error.cause] : [])].flatMap(errorsWithin)];
}

export function briefError(error: ErrorRecord): FailureGroup['error'] {
  const { name, code } = error;
  const message = errorsWithin(error).find((one) => one.message)?.message ?? '';
  return { name, message: clip(message, MAX_MESSAGE), ...(code !== undefined && { code }) };
}

/** Gathers failed tasks, which must come newest first. */
export class FailureGroups {
  size = 0;
  private readonly groups = new Map<string, FailureGroup>();

  add(row: TaskRow): void {
    const { queue, task, error = NO_ERROR, finishedAt: at = row.enqueuedAt } = row;
    const pattern = errorPattern(error);
    const id = failureId(row, pattern);
    let group = this.groups.get(id);
    if (!group) {
      group = { id, queue, task, pattern, error: briefError(error), count: 0, firstAt: at, lastAt: at, taskIds: [] };
      if (row.needsAttention) group.needsAttention = true;
      this.groups.set(id, group);
    }
    if (at < group.firstAt) group.firstAt = at;
    if (at > group.lastAt) group.lastAt = at;
    if (group.count++ < EXAMPLES) group.taskIds.push(row.id);
    this.size++;
  }

  largestFirst(): FailureGroup[] {
    return [...this.groups.values()].sort((a, b) => b.count - a.count);
  }
}
