import { createHash } from 'node:crypto';
import { clip, type ErrorRecord } from '@drover/core';
import type { TaskRow } from '@drover/engine/admin';
import { isGroupByCode, type BriefError, type FailureGroup } from '../api/tasks.js';
import { errorPattern } from './error-pattern.js';
import { joinGroups, MAX_EXAMPLES, scopeOf, type Scope } from './merge.js';
import { shapeOf } from './placeholders.js';
import { findFamilies, withGap, type Family } from './varying-part.js';

const MAX_MESSAGE = 500;
const MAX_PATTERN = 1000;
const NO_ERROR = { name: 'Error', message: '' };

function failureId(scope: Scope, pattern: string, gap?: string): string {
  const hash = createHash('sha256').update(scopeOf(scope) + shapeOf(pattern));
  return hash.digest('hex').slice(0, 16) + (gap === undefined ? '' : `-${gap}`);
}

function withMessage({ name, code }: ErrorRecord, message: string): ErrorRecord {
  return { name, code, message };
}

const digestOfCode = (row: TaskRow) => failureId(row, errorPattern(withMessage(row.error ?? NO_ERROR, '')));

/** Undefined if it cannot be told without the message. */
export function isInGroup(row: TaskRow, id: string): boolean | undefined {
  if (isGroupByCode(id)) {
    const [kind, digest, ...held] = id.split('-');
    const wasUnopened = row.errorSealedWith !== undefined && !held.includes(row.errorSealedWith);
    return digest === digestOfCode(row) && (kind === 'code' || wasUnopened);
  }
  if (row.unopenedError === 'encrypted') return undefined;
  const gap = id.split('-')[1];
  const own = errorPattern(row.error ?? NO_ERROR);
  const pattern = gap === undefined ? own : withGap(own, gap);
  return pattern !== undefined && failureId(row, pattern, gap) === id;
}

/** An error, then its inner errors and its causes, at any depth. */
export function errorsWithin(error: ErrorRecord): ErrorRecord[] {
  return [error, ...[...(error.errors ?? []), ...(error.cause ? [error.cause] : [])].flatMap(errorsWithin)];
}

export function briefError(error: ErrorRecord): BriefError {
  const { name, code } = error;
  const message = errorsWithin(error).find((one) => one.message)?.message ?? '';
  return { name, message: clip(message, MAX_MESSAGE), ...(code !== undefined && { code }) };
}

/** Gathers failed tasks, which must come newest first. */
export class FailureGroups {
  size = 0;
  private readonly groups = new Map<string, FailureGroup>();

  /** `held` are the fingerprints of this client's secrets. */
  constructor(
    private readonly by: 'message' | 'code',
    private readonly held: string[],
  ) {}

  add(row: TaskRow): void {
    const { queue, task, finishedAt: at = row.enqueuedAt } = row;
    const { error, id: idByCode, encrypted } = this.asGrouped(row);
    const pattern = errorPattern(error);
    const id = idByCode ?? failureId(row, pattern);
    let group = this.groups.get(id);
    if (!group) {
      group = {
        id,
        queue,
        task,
        pattern: shorten(pattern),
        error: briefError(error),
        count: 0,
        firstAt: at,
        lastAt: at,
        taskIds: [],
      };
      if (row.needsAttention) group.needsAttention = true;
      if (encrypted) group.encrypted = true;
      this.groups.set(id, group);
    }
    if (row.version !== undefined) group.workflow = true;
    if (at < group.firstAt) group.firstAt = at;
    if (at > group.lastAt) group.lastAt = at;
    if (group.count++ < MAX_EXAMPLES) group.taskIds.push(row.id);
    this.size++;
  }

  largestFirst(): FailureGroup[] {
    const groups = new Set(this.groups.values());
    for (const family of findFamilies(
      [...groups].filter(({ id }) => !isGroupByCode(id)),
      scopeOf,
    )) {
      for (const member of family.members) groups.delete(member);
      groups.add(join(family));
    }
    return [...groups].sort((a, b) => b.count - a.count);
  }

  private asGrouped(row: TaskRow): { error: ErrorRecord; id?: string; encrypted?: true } {
    const { error = NO_ERROR } = row;
    if (this.by === 'code') return { error: withMessage(error, ''), id: `code-${digestOfCode(row)}` };
    if (row.unopenedError !== 'encrypted') return { error };
    // It names the secrets that were at hand, so that it means the same tasks to a client that has others.
    const id = ['encrypted', digestOfCode(row), ...this.held].join('-');
    return { error: withMessage(error, 'encrypted'), id, encrypted: true };
  }
}

function join({ members, pattern, gap }: Family<FailureGroup>): FailureGroup {
  const whole = members.reduce(joinGroups);
  return { ...whole, id: failureId(whole, pattern, gap), pattern };
}

/** The end stays, since the cause is there. */
function shorten(pattern: string): string {
  if (pattern.length <= MAX_PATTERN) return pattern;
  return clip(pattern, MAX_PATTERN / 2) + Buffer.from(pattern.slice(-MAX_PATTERN / 2)).toString();
}
