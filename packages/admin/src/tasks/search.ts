import { checkChoice, checkFunction, checkInteger, checkOptions, DroverError } from '@drover/core';
import type { Engine } from '@drover/engine';
import { countQueue, STEP, TaskWalk, type TaskRow } from '@drover/engine/admin';
import { describeUnsearched, FILTER_OPTIONS, type TaskAdmin } from '../api/tasks.js';
import { FailureGroups } from '../failures/groups.js';
import { matches, toScope, toSearch, type Search } from './filter.js';
import { toItem, toSummaries, type Item } from './summary.js';

const MAX_EXAMINED_PER_PAGE = 2000;
const MAX_FAILURES_SAMPLED = 100_000;
const UNSEARCHED = Symbol('unsearched');

function needsSecret(row: TaskRow): boolean {
  const errors = [row, ...row.pastErrors()].map(({ unopenedError }) => unopenedError);
  return [...errors, row.input().unopened, row.meta().unopened].includes('encrypted');
}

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
      const select = (row: TaskRow) => {
        const verdict = matches(search, row);
        return verdict === undefined ? UNSEARCHED : verdict ? toItem(row) : undefined;
      };

      // One more than the page holds, so that the last page has no cursor.
      const found: Item[] = [];
      let next: string | undefined;
      const unsearched = { onPage: 0, after: 0 };
      while (found.length <= limit && !walk.done && walk.examined < MAX_EXAMINED_PER_PAGE) {
        const isSparse = search.tests.length > 0 || walk.examined > found.length;
        const count = isSparse ? STEP : Math.min(STEP, limit + 1 - found.length);
        for (const { item, entry } of await walk.step(select, count)) {
          if (item === UNSEARCHED) unsearched[found.length < limit ? 'onPage' : 'after']++;
          else if (found.push(item) === limit) next = walk.cursor(entry);
        }
      }
      const isFull = found.length > limit;
      // The next page begins after this one's last task, and counts those that follow it.
      const missed = unsearched.onPage + (isFull ? 0 : unsearched.after);
      const items = await toSummaries(engine, found.slice(0, limit));
      return { items, cursor: isFull ? next : walk.cursor(), ...(missed > 0 && { unsearched: missed }) };
    },

    async count(filter = {}, options = {}) {
      checkOptions(options, ['signal', 'onUnsearched'], 'the options of tasks.count');
      const { signal, onUnsearched } = options;
      if (onUnsearched !== undefined) checkFunction(onUnsearched, 'onUnsearched');
      const search = await toSearch(engine, filter);
      if (search.tests.length === 0) return countStored(search);
      const walk = await TaskWalk.open(engine, { ...toScope(search), bounded: true });
      let [count, unsearched, lacksSecret] = [0, 0, false];
      while (!walk.done) {
        signal?.throwIfAborted();
        await walk.step((row) => {
          const verdict = matches(search, row);
          if (verdict) count++;
          if (verdict !== undefined) return;
          unsearched++;
          lacksSecret ||= needsSecret(row);
        });
      }
      if (unsearched === 0) return count;
      // A number alone cannot say that it is too low.
      if (!onUnsearched) throw new DroverError(lacksSecret ? 'NO_SECRET' : 'DAMAGED', describeUnsearched(unsearched));
      onUnsearched(unsearched);
      return count;
    },

    async failures(options = {}) {
      checkOptions(options, ['queue', 'sample', 'by', 'cursor'], 'the options of tasks.failures');
      const sample = checkInteger(options.sample ?? 2000, 'sample', 1, MAX_FAILURES_SAMPLED);
      const by = checkChoice(options.by ?? 'message', ['message', 'code'] as const, 'by');
      const search = await toSearch(engine, { queue: options.queue, state: 'failed' });
      const [total, walk] = await Promise.all([
        countStored(search),
        TaskWalk.open(engine, toScope(search), options.cursor),
      ]);
      const groups = new FailureGroups(by, engine.cipher.fingerprints);
      let met = 0;
      let next: string | undefined;
      // Cancelled tasks are stored among the failed ones, and may far outnumber them.
      const hasAll = () => walk.done || (options.cursor === undefined && met >= total);
      // One more than the sample, so that the last report has no cursor.
      while (!hasAll() && met <= sample && walk.examined < 2 * MAX_FAILURES_SAMPLED) {
        for (const { item, entry } of await walk.step((row) => row)) {
          if (++met <= sample) groups.add(item);
          if (met === sample) next = walk.cursor(entry);
        }
      }
      const cursor = met > sample ? next : hasAll() ? undefined : walk.cursor();
      return { groups: groups.largestFirst(), sampled: groups.size, total, ...(cursor && { cursor }) };
    },
  };
}
