import { checkBoolean, checkChoice, checkFunction, checkOptions, DroverError, toMillis } from '@drover/core';
import type { Producer } from '@drover/core';
import { findTask, type Engine, type TaskAddress } from '@drover/engine';
import { readStoredInput, type ChangeOutcome, type InputEdit } from '@drover/engine/admin';
import type { LenientWatches } from '@drover/producer';
import { isShortId } from '../api/short-ids.js';
import { statesFor, TASK_ACTIONS, type TaskAction, type TaskAdmin } from '../api/tasks.js';
import { explainTask } from '../explain/task.js';
import type { Bulk } from './bulk.js';
import { listChildren } from './children.js';
import { isEdit, toEdit, toEditable } from './edit.js';
import { createQueueFinder } from './queue-finder.js';
import { toSearch } from './filter.js';
import { createTaskSearch } from './search.js';
import { resolveId, wholeId } from './short-ids.js';
import { watchToShow } from './watch.js';

type OneChange = Exclude<TaskAction, 'cancel'>;

export function createTaskAdmin(
  engine: Engine,
  producer: Producer,
  bulk: Bulk,
  lenientWatches: LenientWatches,
): TaskAdmin {
  const resolve = (id: string) => resolveId(engine, id);

  async function locate(id: string): Promise<TaskAddress> {
    const address = await findTask(engine, await resolve(id));
    if (!address) throw notFound(id);
    return address;
  }

  async function storedInputOf(id: string, address: TaskAddress) {
    const stored = await readStoredInput(engine, address);
    if (!stored) throw notFound(id);
    return stored;
  }

  async function change(action: OneChange, id: string, edit?: (address: TaskAddress) => Promise<InputEdit>) {
    const address = await locate(id);
    const outcome = await bulk.changes.applyToOne(action, statesFor(action), address, await edit?.(address));
    if (outcome === 'not-found') throw notFound(id);
    if (outcome !== 'done') throw new DroverError('CONFLICT', `Task ${id} ${obstacle(action, outcome)}`);
  }

  return {
    ...createTaskSearch(engine),
    explain: async (id) => explainTask(engine, producer, await resolve(id)),
    queueOf: createQueueFinder(engine),
    resolve,
    get: async (id) => producer.get(await wholeId(engine, id)),
    watch: (id, options) => watchToShow(producer, lenientWatches, isShortId(id) ? () => resolve(id) : id, options),
    children: async (id, query) => listChildren(producer, await wholeId(engine, id), query),
    input: async (id) => toEditable(engine, await storedInputOf(id, await locate(id))),
    async retry(id, options = {}) {
      const edit = async (address: TaskAddress) => toEdit(engine, await storedInputOf(id, address), options);
      await change('retry', id, isEdit(options) ? edit : undefined);
    },
    retryStep: (id) => change('retryStep', id),
    runNow: (id) => change('runNow', id),
    delete: (id) => change('delete', id),
    async cancel(id) {
      const outcome = await producer.dequeue(await resolve(id));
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
  if (outcome === 'goes-on') {
    return 'is a workflow run that would go on, not start over, so its input cannot change. Retry it as it is first.';
  }
  if (outcome === 'edited') return 'has had its input edited since that was read. Nothing was done: look at it again.';
  if (outcome === 'duplicate') return 'cannot run again while another task holds its unique key.';
  if (outcome === 'begun') return 'is a workflow run that has begun. Cancel it first, so that it can undo its steps.';
  if (action === 'delete') return `is ${outcome}. Cancel it, and delete it once it has ended.`;
  const states = new Intl.ListFormat('en', { type: 'disjunction' }).format(statesFor(action));
  const can = { retry: 'be retried', retryStep: 'go on at the step that failed', runNow: 'be run now' }[action];
  const instead =
    action === 'retryStep' && statesFor('retry').some((state) => state === outcome) ? ' Retry it instead.' : '';
  return `is ${outcome}. Only one that is ${states} can ${can}.${instead}`;
}
