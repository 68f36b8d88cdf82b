import type { BulkOutcome, TaskAction } from '@drover/admin';
import type { TaskState } from '@drover/core';
import { api, type Filter } from '../data/api.js';
import { count, plural } from '../format.js';
import { Action } from '../parts/action.js';
import { ask } from '../parts/dialog.js';
import { go, link } from '../route.js';

const ACTIONS_BY_STATE: Record<TaskState, TaskAction[]> = {
  waiting: ['cancel', 'delete'],
  running: ['cancel'],
  scheduled: ['runNow', 'cancel', 'delete'],
  retrying: ['runNow', 'cancel', 'delete'],
  suspended: ['cancel'],
  completed: ['delete'],
  failed: ['retry', 'delete'],
  cancelled: ['retry', 'delete'],
  expired: ['retry', 'delete'],
};

export const STATES = Object.keys(ACTIONS_BY_STATE) as TaskState[];

const WORDS: Record<TaskAction, { verb: string; done: string; warning?: string }> = {
  retry: { verb: 'Retry', done: 'Retried' },
  runNow: { verb: 'Run now', done: 'Made ready' },
  cancel: { verb: 'Cancel', done: 'Cancelled', warning: 'A running task is aborted, and is not retried.' },
  delete: { verb: 'Delete', done: 'Deleted', warning: 'Input, result and history go for good.' },
};

const CANCEL_OUTCOMES = {
  cancelled: 'Cancelled the task.',
  cancelling: 'Told the task to stop.',
  finished: 'The task had already finished.',
};

export function TaskActions({ id, state, queue }: { id: string; state: TaskState; queue: string }) {
  async function act(action: TaskAction): Promise<string> {
    if (action === 'cancel') return CANCEL_OUTCOMES[await api.cancelTask(id)];
    await api.steerTask(id, action);
    if (action === 'delete') go(link('tasks', { queue, state }));
    return `${WORDS[action].done} the task.`;
  }

  return ACTIONS_BY_STATE[state].map((action) => {
    const { verb, warning } = WORDS[action];
    const question = { title: `${verb} this task?`, body: <p>{warning}</p>, verb: `${verb} task`, danger: true };
    const run = () => (warning ? ask({ ...question, run: () => act(action) }) : act(action));
    return <Action key={action} label={verb} run={run} />;
  });
}

/** For all that match a filter. It takes a state, so that nobody acts on more kinds of task than they meant to. */
export function BulkActions({ filter, on }: { filter: Filter; on?: string }) {
  const actions = filter.state && Object.hasOwn(ACTIONS_BY_STATE, filter.state) ? ACTIONS_BY_STATE[filter.state] : [];
  return actions.map((action) => (
    <Action
      key={action}
      label={action === 'runNow' ? 'Run all now' : `${WORDS[action].verb} all`}
      on={on}
      run={() => confirmBulk(action, filter)}
    />
  ));
}

async function confirmBulk(action: TaskAction, filter: Filter): Promise<string | void> {
  const { verb, done, warning } = WORDS[action];
  const trial = await api.bulk(action, filter, { dryRun: true });
  if (trial.matched === 0 && !trial.cursor) return 'No task matches any more.';
  const tasks = `${trial.cursor ? 'at least ' : ''}${plural(trial.matched, `${filter.state} task`)}`;

  ask({
    title: `${verb} ${tasks}?`,
    body: [
      <p>This is for every task that matches, not only those shown. {warning}</p>,
      <code class="muted">{JSON.stringify(filter, null, 1)}</code>,
    ],
    verb: `${verb} tasks`,
    danger: warning !== undefined,
    async run(_, { signal, report }) {
      let changed = 0;
      let cursor: string | undefined;
      do {
        const step: BulkOutcome = await api.bulk(action, filter, { cursor });
        changed += step.changed;
        cursor = step.cursor;
        report(`${done} ${count(changed)} so far. Close to stop.`);
      } while (cursor && !signal.aborted);
      return `${done} ${plural(changed, 'task')}${cursor ? ', then stopped' : ''}.`;
    },
  });
}
