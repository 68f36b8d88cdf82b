import { checkChoice, checkInteger, checkOptions, clip } from '@drover/core';
import type { Engine } from '@drover/engine';
import { countQueue, STEP, TaskWalk, type Found, type TaskRow } from '@drover/engine/admin';
import { FILTER_OPTIONS, type TaskAdmin, type TaskSummary } from '../api/tasks.js';
import { briefError, FailureGroups } from '../failures/groups.js';
import { toJson } from '../json/index.js';
import { matches, toScope, toSearch, type Search } from './filter.js';

const MAX_EXAMINED_PER_PAGE = 2000;
const MAX_FAILURES_SAMPLED = 100_000;
const PREVIEW_LENGTH = 200;

export function createTaskSearch(engine: Engine): Pick<TaskAdmin, 'list' | 'count' | 'failures'> {
  async function countStored({ queues, states }: Search): Promise<number> {
    const figures = await Promise.all(queues.map((queue) => countQueue(engine, queue)));
    return figures.flatMap(({ counts }) => states.map((state) => counts[state])).reduce((a, b) => a + b, 0);
  }

  return {
    async list(query = {}) {
      checkOptions(query, [...FILTER_OPTIONS, 'cursor', 'limit'], 'the query of tasks.list');
      const { cursor, limit = 50, ...filter } = query;
      checkInteger(limit, 'limit', 1, 1000);
      const search = await toSearch(engine, filter);
      const walk = await TaskWalk.open(engine, toScope(search, { preview: true }), cursor);
      const select = (row: TaskRow) => (matches(search, row) ? toSummary(row) : undefined);

      // One more than the page holds, so that the last page has no cursor.
      const found: Found<TaskSummary>[] = [];
      let next: string | undefined;
      while (found.length <= limit && !walk.done && walk.examined < MAX_EXAMINED_PER_PAGE) {
        const isSparse = search.tests.length > 0 || walk.examined > found.length;
        for (const one of await walk.step(select, isSparse ? STEP : Math.min(STEP, limit + 1 - found.length))) {
          if (found.push(one) === limit) next = walk.cursor(one.entry);
        }
      }
      const items = found.slice(0, limit).map(({ item }) => item);
      return { items, cursor: found.length > limit ? next : walk.cursor() };
    },

    async count(filter = {}, options = {}) {
      checkOptions(options, ['signal'], 'the options of tasks.count');
      const search = await toSearch(engine, filter);
      if (search.tests.length === 0) return countStored(search);
      const walk = await TaskWalk.open(engine, { ...toScope(search), bounded: true });
      let count = 0;
      while (!walk.done) {
        options.signal?.throwIfAborted();
        count += (await walk.step((row) => matches(search, row) || undefined)).length;
      }
      return count;
    },

    async failures(options = {}) {
      checkOptions(options, ['queue', 'sample', 'by'], 'the options of tasks.failures');
      const sample = checkInteger(options.sample ?? 2000, 'sample', 1, MAX_FAILURES_SAMPLED);
      const by = checkChoice(options.by ?? 'message', ['message', 'code'] as const, 'by');
      const search = await toSearch(engine, { queue: options.queue, state: 'failed' });
      const [total, walk] = await Promise.all([countStored(search), TaskWalk.open(engine, toScope(search))]);
      const groups = new FailureGroups(by);
      // Cancelled tasks are stored among the failed ones, and may far outnumber them.
      while (!walk.done && groups.size < Math.min(sample, total) && walk.examined < 2 * MAX_FAILURES_SAMPLED) {
        for (const { item } of await walk.step((row) => row)) if (groups.size < sample) groups.add(item);
      }
      return { groups: groups.largestFirst(), sampled: groups.size, total };
    },
  };
}

function toSummary(row: TaskRow): TaskSummary {
  const { id, task, queue, state, priority, key, attempts, node, enqueuedAt, startedAt, finishedAt, nextRunAt } = row;
  const times = { enqueuedAt, startedAt, finishedAt, nextRunAt };
  const error = row.error && briefError(row.error);
  const details = {
    inputPreview: previewOf(row),
    error,
    version: row.version,
    needsAttention: row.needsAttention || undefined,
    ...(row.counts && { fanOut: true as const, progress: row.counts }),
  };
  return { id, task, queue, state, priority, key, attempts, node, ...times, ...details };
}

function previewOf(row: TaskRow): string {
  if (row.unreadBytes !== undefined) return `(${row.unreadBytes} bytes)`;
  const input = row.input();
  return input === undefined ? '' : clip(toJson(input), PREVIEW_LENGTH);
}
