import type { KeyChanges, KeyReport } from '@drover/admin';
import { definedIn, type RateLimitOptions } from '@drover/core';
import type { Option } from 'commander';
import { usageError } from '../failures.js';
import { clearable, flag, integer, orCleared, rate, type Clearable } from '../flags.js';
import { formatTable, styled, type Cell } from '../terminal/table.js';
import { paint } from '../terminal/text.js';
import { formatRate, limitCell, OVERRIDE_LEGEND } from '../terminal/values.js';

// What the commands for keys and for shared limits have in common.

export interface LimitFlags {
  concurrency?: Clearable<number>;
  rateLimit?: Clearable<RateLimitOptions>;
}

type Limited = Omit<KeyReport, 'queue' | 'group' | 'key'>;

export const END_HOLD = 'end the hold that a handler asked for; a pause stays';

export const limitOptions = (noun: string): Option[] => [
  flag('--concurrency <n>', `tasks of this ${noun} at once; or clear`, clearable(integer(0))),
  flag('--rate-limit <rate>', 'most starts in any such span: 10/1s; or clear', clearable(rate)),
];

export function limitChangesOf(flags: LimitFlags): KeyChanges {
  const changes = definedIn({ concurrency: orCleared(flags.concurrency), rateLimit: orCleared(flags.rateLimit) });
  if (Object.keys(changes).length === 0) throw usageError('Say what to change: --concurrency or --rate-limit.');
  return changes;
}

/** What a resume does not lift, in sentences. */
export function obstaclesIn({ concurrency, heldUntil }: Pick<Limited, 'concurrency' | 'heldUntil'>): string[] {
  return [
    ...(concurrency === 0 ? ['Its concurrency is 0, so nothing will start.'] : []),
    ...(heldUntil ? [`A handler holds it until ${heldUntil.toISOString()}; end-hold ends that.`] : []),
  ];
}

/** `naming` are the first columns. */
export function formatLimited<Row extends Limited>(rows: Row[], naming: Record<string, (row: Row) => Cell>): string {
  const table = formatTable(rows, {
    ...naming,
    waiting: ({ waiting }) => waiting,
    active: ({ active }) => active,
    paused: ({ paused }) => styled(paused && 'yellow', paused),
    ...(rows.some(({ heldUntil }) => heldUntil) && { 'held until': ({ heldUntil }: Row) => heldUntil }),
    limit: ({ concurrency, overridden }) => limitCell(concurrency, overridden.includes('concurrency')),
    rate: ({ rateLimit, overridden }) => limitCell(formatRate(rateLimit), overridden.includes('rateLimit')),
  });
  return rows.some(({ overridden }) => overridden.length > 0) ? `${table}\n${paint('dim', OVERRIDE_LEGEND)}` : table;
}
