import type { Stats, StatsQuery, TaskStats } from '@drover/admin';
import { formatDuration } from '@drover/core';
import type { Command } from 'commander';
import { flag, pastMoment } from '../flags.js';
import { addAdminCommand, type Invocation } from '../invocation.js';
import { formatTable, styled } from '../terminal/table.js';
import { paint } from '../terminal/text.js';

export function addStatsCommand(program: Command): void {
  addAdminCommand(
    program,
    {
      usage: 'stats [queue]',
      summary: 'show how many tasks of each name ran, how many failed, and how long they waited and took',
      options: [
        flag('--task <name>', 'only this name'),
        flag('--since <time>', 'since this time or this long ago, up to 30d; the last hour by default', pastMoment),
        flag('--until <time>', 'and before this one', pastMoment),
      ],
      examples: ['stats', 'stats mail --since 7d', `stats mail --json | jq '.points[] | {at, waiting}'`],
    },
    ({ admin, flags: { task, since, until }, show }: Invocation<StatsQuery>, queue?: string) =>
      show(admin.stats({ queue, task, since, until }), formatStats),
  );
}

function formatStats({ step, points, tasks }: Stats): string {
  const from = points[0]?.at.getTime();
  if (from === undefined) return 'That time is in the future, or more than 30 days ago.';
  const range = `from ${formatMinute(from)} to ${formatMinute(from + points.length * step)}`;
  if (tasks.length === 0) return `No task ran ${range}.`;
  const times = (['wait', 'run'] as const).flatMap((kind) =>
    (['p50', 'p95', 'p99'] as const).map(
      (at) => [`${kind} ${at}`, (row: TaskStats) => formatTime(row, kind, at)] as const,
    ),
  );
  const table = formatTable(tasks, {
    queue: ({ queue }) => queue,
    task: ({ task }) => task,
    completed: ({ completed }) => completed,
    failed: ({ failed }) => styled(failed > 0 && 'red', failed),
    retried: ({ retried }) => styled(retried > 0 && 'yellow', retried),
    ...Object.fromEntries(times),
  });
  return `${table}\n${paint('dim', range)}`;
}

const formatMinute = (time: number) => `${new Date(time).toISOString().slice(0, 16)}Z`;

/** An estimate is good for about two digits. */
function formatTime(row: TaskStats, kind: 'wait' | 'run', at: keyof TaskStats['run']): string | undefined {
  const millis = row[kind][at];
  if (kind === 'run' && millis === 0) return undefined;
  if (millis < 995) return `${Number(millis.toPrecision(2))}ms`;
  if (millis < 59_500) return `${Number((millis / 1000).toPrecision(2))}s`;
  const unit = millis < 3_600_000 ? 1000 : millis < 86_400_000 ? 60_000 : 3_600_000;
  return formatDuration(Math.round(millis / unit) * unit);
}
