import { isGroupByCode, type TaskFilter } from '@drover/admin/api';
import { DroverError, type ErrorCode } from '@drover/core';
import { Refusal } from '../responses.js';
import type { Shown } from './shown.js';

/** What a route does for a caller with `data: false`, whether that comes from a token or from `authorize`. */
export type WithoutData<Query = unknown, Body = unknown, Reply = unknown> =
  | 'refuse'
  | ({
      /** The fields of the query and the body that it may send. `'own'` is for a route that only stores what it is sent. */
      takes?: readonly (keyof Query | keyof NonNullable<Body>)[] | 'own';
      /** Throws for values that it may not send. */
      check?(sent: { query: Query; body: Body }): void;
    } & ([Reply] extends [void] ? { shows?: undefined } : { shows: Shown<Reply> }));

/** They test no data. With any other, the number of matches would give it away. */
// prettier-ignore
export const PLAIN_FILTERS = [
  'queue', 'state', 'task', 'parent', 'schedule', 'version', 'node', 'since', 'until', 'needsAttention', 'failure',
] as const;

/** Their messages name only what the caller sent, ids, states and limits. Others may quote a task's error or stored text. */
// prettier-ignore
const PLAIN_ERRORS: ErrorCode[] = [
  'INVALID_ARGUMENT', 'NOT_FOUND', 'CONFLICT', 'TOO_LARGE', 'INCOMPATIBLE', 'NOT_SENT', 'OUTCOME_UNKNOWN', 'NO_SECRET',
  'BACKLOG_FULL', 'STOPPED', 'TIMEOUT', 'REDIS_FULL',
];

export function refusal(what = 'This'): Refusal {
  return new Refusal('FORBIDDEN', `${what} would give access to tasks' data, which you may not see.`);
}

export function checkSent(rule: Exclude<WithoutData, 'refuse'>, sent: { query: unknown; body: unknown }): void {
  const { takes = [] } = rule;
  if (takes !== 'own') for (const part of [sent.query, sent.body]) checkFields(part, takes);
  rule.check?.(sent);
}

export function checkFilter(filter: TaskFilter): void {
  checkFields(filter, PLAIN_FILTERS);
  checkGroup(filter);
}

/** Any other group's id is a digest of a message, so it would confirm a guess. */
export function checkGroup({ failure }: TaskFilter): void {
  if (failure !== undefined && !isGroupByCode(failure)) throw refusal('"failure", with a group by message,');
}

function checkFields(sent: unknown, allowed: readonly PropertyKey[]): void {
  const other = Object.keys(sent ?? {}).find((name) => !allowed.includes(name));
  if (other !== undefined) throw refusal(`"${other}"`);
}

export function withoutQuotes(error: unknown): unknown {
  if (!(error instanceof DroverError) || PLAIN_ERRORS.includes(error.code)) return error;
  const { code, id, index, ids, written } = error;
  return new DroverError(code, "The reason is left out, since it may quote a task's data.", {
    id,
    index,
    ids,
    written,
  });
}
