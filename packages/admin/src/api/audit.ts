import type { Moment } from '@drover/core';
import type { Page } from './tasks.js';

export interface AuditAdmin {
  /** Who changed what, newest first. Only a missing cursor means the end. */
  list(query?: AuditQuery): Promise<Page<AuditEntry>>;
}

/** An entry must match all that is given. */
export interface AuditQuery {
  /** `since` is inclusive, `until` is not. */
  since?: Moment;
  until?: Moment;
  /** Changes to this queue and to its keys, tasks and schedules. */
  queue?: string;
  target?: string;
  actor?: string;
  /** `false` leaves out what may come from applications: enqueues over HTTP, uploads, and what producer tokens do. */
  traffic?: boolean;
  cursor?: string;
  /** 50 by default, 1,000 at most. */
  limit?: number;
}

export interface AuditEntry {
  /** On Redis's clock. */
  at: Date;
  /** A token's name, a name that the program or `authorize` gave, or `user@host`. */
  actor: string;
  /** The method of the admin API, such as `queues.pause`. */
  action: string;
  /** The name or id of what was changed. For a key, `queue/group/key`. */
  target: string;
  /** The queue that the target is, or is in. */
  queue?: string;
  detail: AuditDetail;
}

/** Never a task's data. */
export interface AuditDetail {
  /** The settings or state that the action concerns. Absent where the target did not exist, or has no such state. */
  before?: Record<string, unknown>;
  after?: Record<string, unknown>;
  [fact: string]: unknown;
}

/** In one line: `concurrency: 5 → 2`. `duration` writes a number of milliseconds. */
export function describeDetail({ before, after, ...facts }: AuditDetail, duration: (millis: number) => string): string {
  function inWords(value: unknown, name = ''): string {
    if (value === null || value === undefined) return 'none';
    if (typeof value === 'number' && DURATION.test(name)) return duration(value);
    if (Array.isArray(value)) return value.map((item) => inWords(item)).join(' ') || 'none';
    if (!isRecord(value)) return typeof value === 'string' ? value : JSON.stringify(value);
    return `(${Object.entries(value)
      .map(([field, inner]) => `${field} ${inWords(inner, field)}`)
      .join(', ')})`;
  }

  function differences(name: string, was: unknown, is: unknown): string[] {
    if (isRecord(was) && isRecord(is)) {
      return Object.keys({ ...was, ...is }).flatMap((field) => differences(`${name}.${field}`, was[field], is[field]));
    }
    const [from, to] = [inWords(was, name), inWords(is, name)];
    return from === to ? [] : [`${name}: ${from} → ${to}`];
  }

  const list = (values: object = {}, link = ':') =>
    Object.entries(values).map(([name, value]) => `${name}${link} ${inWords(value, name)}`);
  const changes =
    before && after ? Object.keys(after).flatMap((name) => differences(name, before[name], after[name])) : [];
  // That an operator set a value is news only if the value is the same.
  const told = changes.length > 1 ? changes.filter((change) => !change.startsWith('overridden')) : changes;
  const states = told.length > 0 ? told : after ? list(after) : list(before, ' was');
  return [...states, ...list(facts)].join(', ');
}

const DURATION = /(?:^|\.)(?:per|age)$/;

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
