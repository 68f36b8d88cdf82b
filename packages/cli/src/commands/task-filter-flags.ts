import { FILTER_OPTIONS, unquote, type TaskFilter } from '@drover/admin/api';
import { checkChoice, pick, TASK_STATES } from '@drover/core';
import type { Option } from 'commander';
import { usageError } from '../failures.js';
import { flag, integer, list, pairsFlag, pastMoment, type Parser } from '../flags.js';

const states: Parser = (text, name) => list(text, name).map((state) => checkChoice(state, TASK_STATES, name));

export const filterOptions = (): Option[] => [
  flag('-q, --queue <name>', 'in this queue'),
  flag('-s, --state <list>', `in one of these states: ${TASK_STATES.join(', ')}`, states),
  flag('--task <name>', 'of this name'),
  flag('--parent <id>', "a fan-out's children, or the tasks that a workflow run called"),
  flag('--schedule <id-or-name>', 'that this schedule made'),
  flag('--version <n>', 'workflow runs that began on this version', integer(0)),
  flag('--node <id-or-name>', 'that this node runs, or last ran'),
  flag('--key <key>', 'with this key'),
  flag('--since <time>', 'finished, or else enqueued, since this time or this long ago: 2h', pastMoment),
  flag('--until <time>', 'and before this one', pastMoment),
  pairsFlag('--input <path=value>', 'with this in the input: user.id=7'),
  pairsFlag('--meta <path=value>', 'with this in its meta'),
  flag('--error <text>', 'with this text in the error, its code or its causes'),
  flag('--past-error <text>', 'with this text in the error of any attempt, even if it has completed since'),
  flag('--failure <id>', 'in this group of `task failures`'),
  flag('--needs-attention', 'workflow runs that need attention, which a change to many otherwise leaves'),
];

export function filterOf(flags: TaskFilter): TaskFilter {
  const filter = pick(flags, FILTER_OPTIONS);
  // An unset shell variable must not widen a filter to everything.
  const [blank] = Object.entries(filter).find(([, value]) => value === '') ?? [];
  if (blank) throw usageError(`--${blank.replace(/[A-Z]/g, '-$&').toLowerCase()} is empty.`);
  for (const name of ['input', 'meta'] as const) {
    const fields = filter[name] as Record<string, string> | undefined;
    if (fields) filter[name] = Object.fromEntries(Object.entries(fields).map((field) => field.map(unquote)));
  }
  return filter;
}
