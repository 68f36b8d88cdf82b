import { createHash } from 'node:crypto';
import { clip } from '@drover/core';
import type { TaskRow } from '@drover/engine/admin';
import type { FailureGroup } from './api-tasks.js';

const EXAMPLES = 5;
const MAX_MESSAGE = 500;
const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi;

/** The same for errors of one task that differ only in their UUIDs, and in words that have a digit. */
export function failureId({ queue, task, error }: TaskRow): string {
  const pattern = (error?.message ?? '')
    .slice(0, MAX_MESSAGE)
    .replace(UUID, '0')
    .replace(/\w+/g, (word) => (/\d/.test(word) ? '0' : word));
  return createHash('sha256')
    .update(JSON.stringify([queue, task, error?.name, pattern]))
    .digest('hex')
    .slice(0, 16);
}

export function briefError({ name, message }: { name: string; message: string }): { name: string; message: string } {
  return { name, message: clip(message, MAX_MESSAGE) };
}

/** Gathers failed tasks, which must come newest first. */
export class FailureGroups {
  size = 0;
  private readonly groups = new Map<string, FailureGroup>();

  add(row: TaskRow): void {
    const { queue, task, error = { name: 'Error', message: '' }, finishedAt: at = row.enqueuedAt } = row;
    const id = failureId(row);
    let group = this.groups.get(id);
    if (!group) {
      group = { id, queue, task, error: briefError(error), count: 0, firstAt: at, lastAt: at, taskIds: [] };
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
