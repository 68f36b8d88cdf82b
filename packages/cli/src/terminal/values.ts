import { inspect } from 'node:util';
import { endedIn, FINAL_STATES } from '@drover/admin/api';
import { formatDuration, type FanOutCounts, type RateLimit, type TaskState, type Unopened } from '@drover/core';
import { styled, type Cell } from './table.js';
import { formatNumber, printableLines, type Style } from './text.js';

const STATE_STYLES: Partial<Record<TaskState, Style>> = {
  running: 'cyan',
  retrying: 'yellow',
  completed: 'green',
  failed: 'red',
  cancelled: 'gray',
  expired: 'gray',
};

export function stateCell(state: TaskState): Cell {
  return styled(STATE_STYLES[state], state);
}

/** A task's input or result: JSON where that is exact, and otherwise as Node shows it. Nothing for `undefined`. */
export function formatData(data: unknown): string {
  if (data === undefined) return '';
  const whole = { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: 100 };
  return printableLines(isPlainJson(data) ? toReadableJson(data) : inspect(data, whole));
}

/** In brackets, which no data is printed in. */
export function formatUnopened(why: Unopened | undefined): string | undefined {
  return why && `(${why})`;
}

export const LACKS_SECRET = 'Some of the data is encrypted with a secret that is not in DROVER_ENCRYPTION_SECRETS.';

function toReadableJson(data: unknown): string {
  const line = JSON.stringify(data);
  return line.length <= 100 ? line : JSON.stringify(data, null, 2);
}

function isPlainJson(data: unknown): boolean {
  if (typeof data !== 'object') return typeof data === 'string' || typeof data === 'boolean' || Number.isFinite(data);
  return (
    data === null || ((Array.isArray(data) || data.constructor === Object) && Object.values(data).every(isPlainJson))
  );
}

/** Of a fan-out: `7 of 10 ended, 2 failed`. */
export function formatCounts(counts: FanOutCounts): string {
  const setbacks = FINAL_STATES.filter((state) => state !== 'completed' && counts[state] > 0);
  const ended = `${formatNumber(endedIn(counts))} of ${formatNumber(counts.total)} ${setbacks[0] ? 'ended' : 'completed'}`;
  return [ended, ...setbacks.map((state) => `${formatNumber(counts[state])} ${state}`)].join(', ');
}

export function formatRate(limit: RateLimit | undefined): string | undefined {
  return limit && `${formatNumber(limit.max)}/${formatDuration(limit.per)}`;
}

export const OVERRIDE_LEGEND = '* set by an operator';

/** A limit, with a star if an operator set it. */
export function limitCell(limit: string | number | undefined, overridden: boolean): Cell {
  return limit === undefined ? undefined : styled(overridden && 'yellow', `${limit}${overridden ? '*' : ''}`);
}
