import { checkName, checkOptions, invalid, toEpochMillis } from '@drover/core';
import type { Engine } from '@drover/engine';
import { readTime } from '@drover/engine/admin';
import { HOUR, readNodeStarts, readStats, toStatsRange } from '@drover/engine/stats';
import type { Stats, StatsQuery } from './api/stats.js';
import { selectQueues } from './queues/lookup.js';

export async function reportStats(engine: Engine, query: StatsQuery = {}): Promise<Stats> {
  checkOptions(query, ['queue', 'task', 'since', 'until'], 'the query of stats');
  const task = query.task === undefined ? undefined : checkName(query.task, 'task');
  const since = query.since === undefined ? undefined : toEpochMillis(query.since, 'since');
  const until = query.until === undefined ? undefined : toEpochMillis(query.until, 'until');
  if ((since ?? -Infinity) > (until ?? Infinity)) throw invalid('since', 'no later than until', query.since);

  const [queues, now] = await Promise.all([selectQueues(engine, query.queue), readTime(engine)]);
  const range = toStatsRange(since ?? Math.min(until ?? now, now) - HOUR, until ?? Infinity, now);
  const [{ points, tasks }, starts] = await Promise.all([
    readStats(engine, queues, range, task),
    readNodeStarts(engine, range, query.queue),
  ]);
  return { step: range.step, points, tasks, starts };
}
