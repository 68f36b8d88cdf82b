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

/** In one line: `concurrency: 5 → 2`. */
export function describeDetail({ before, after, ...facts }: AuditDetail): string {
  const changes = Object.keys({ ...before, ...after }).map((name) => {
    const [was, is] = [before, after].map((state) => state && inWords(state[name]));
    if (is === undefined) return `${name} was ${was}`;
    return was === undefined || was === is ? `${name}: ${is}` : `${name}: ${was} → ${is}`;
  });
  return [...changes, ...Object.entries(facts).map(([name, value]) => `${name}: ${inWords(value)}`)].join(', ');
}

function inWords(value: unknown): string {
  if (value === null || value === undefined) return 'none';
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return value.map(inWords).join(' ') || 'none';
  if (typeof value !== 'object') return JSON.stringify(value);
  const fields = Object.entries(value).map(([name, field]) => `${name} ${inWords(field)}`);
  return `(${fields.join(', ')})`;
}
