import { checkBoolean, checkChoice, checkFunction, checkKey, checkOptions, DroverError, toMillis } from '@drover/core';
import type { Producer } from '@drover/core';
import { findTask, type Engine } from '@drover/engine';
import type { ChangeOutcome } from '@drover/engine/admin';
import type { LenientWatches } from '@drover/producer';
import { statesFor, TASK_ACTIONS, type TaskAction, type TaskAdmin } from '../api/tasks.js';
import type { Bulk } from './bulk.js';
import { listChildren } from './children.js';
import { createQueueFinder } from './queue-finder.js';
import { toSearch } from './filter.js';
import { createTaskSearch } from './search.js';
import { watchToShow } from './watch.js';

type OneChange = Exclude<TaskAction, 'cancel'>;

export function createTaskAdmin(
  engine: Engine,
  producer: Producer,
  bulk: Bulk,
  lenientWatches: LenientWatches,
): TaskAdmin {
  async function change(action: OneChange, id: string): Promise<void> {
    const address = await findTask(engine, checkKey(id, 'id'));
    const outcome = address ? await bulk.changes.applyToOne(action, statesFor(action), address) : 'not-found';
    if (outcome === 'not-found') throw notFound(id);
    if (outcome !== 'done') throw new DroverError('CONFLICT', `Task ${id} ${obstacle(action, outcome)}`);
  }

  return {
    ...createTaskSearch(engine),
    queueOf: createQueueFinder(engine),
    get: (id) => producer.get(id),
    watch: (id, options) => watchToShow(producer, lenientWatches, id, options),
    children: (id, query) => listChildren(producer, id, query),
    retry: (id) => change('retry', id),
    retryStep: (id) => change('retryStep', id),
    runNow: (id) => change('runNow', id),
    delete: (id) => change('delete', id),
    async cancel(id) {
      const outcome = await producer.dequeue(checkKey(id, 'id'));
      if (outcome === 'not-found') throw notFound(id);
      return outcome;
    },
    async bulk(action, filter, options = {}) {
      checkChoice(action, TASK_ACTIONS, 'action');
      checkOptions(
        options,
        ['dryRun', 'selection', 'within', 'cursor', 'signal', 'onProgress'],
        'the options of tasks.bulk',
      );
      checkBoolean(options.dryRun ?? false, 'dryRun');
      if (options.onProgress !== undefined) checkFunction(options.onProgress, 'onProgress');
      const within = options.within === undefined ? undefined : toMillis(options.within, 'within');
      return bulk.run(action, await toSearch(engine, filter), { ...options, within });
    },
  };
}

function notFound(id: string): DroverError {
  return new DroverError('NOT_FOUND', `There is no task ${id}. Retention may have removed it.`);
}

function obstacle(action: OneChange, outcome: ChangeOutcome): string {
  if (typeof outcome === 'object') return `cannot go on at the step that failed. ${outcome.refusal}`;
  if (outcome === 'not-workflow') return 'is not a workflow run, so it has no step to go on at. Retry it instead.';
  if (outcome === 'fan-out') {
    return 'is a fan-out, which has no handler to run again. Retry its children: filter by parent.';
  }
  if (outcome === 'duplicate') return 'cannot run again while another task holds its unique key.';
  if (outcome === 'begun') return 'is a workflow run that has begun. Cancel it first, so that it can undo its steps.';
  if (action === 'delete') return `is ${outcome}. Cancel it, and delete it once it has ended.`;
  const states = new Intl.ListFormat('en', { type: 'disjunction' }).format(statesFor(action));
  const can = { retry: 'be retried', retryStep: 'go on at the step that failed', runNow: 'be run now' }[action];
  const instead =
    action === 'retryStep' && statesFor('retry').some((state) => state === outcome) ? ' Retry it instead.' : '';
  return `is ${outcome}. Only one that is ${states} can ${can}.${instead}`;
}
