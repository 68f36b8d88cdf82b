import { ACTIONS_BY_STATE, endedIn, type RunTimeline, type TaskAction } from '@drover/admin/api';
import type { FanOutCounts, TaskInfo } from '@drover/core';
import { api } from '../data/api.js';
import { withHoldUps } from '../data/hold-ups.js';
import type { Wire } from '../data/request.js';
import { Action } from '../parts/action.js';
import { ask, type Question } from '../parts/dialog.js';
import type { Outcome } from '../parts/toasts.js';
import { go, link } from '../route.js';
import { FOR_FAN_OUTS, FOR_RUNS, WORDS } from './action-words.js';
import { EditAndRetry } from './edit-input.js';

type Task = Wire<TaskInfo>;

const CANCEL_OUTCOMES = {
  cancelled: 'Cancelled the task.',
  cancelling: 'Told the task to stop.',
  finished: { warning: 'The task had already finished.' },
};

const hasBegun = (task: Task) => task.version !== undefined;
const isCalledByRun = (task: Task) => task.parentId !== undefined && task.childIndex === undefined;

function hasOpenChildren({ fanOut, progress }: Task): boolean {
  return fanOut !== undefined && endedIn(progress as FanOutCounts) < (progress as FanOutCounts).total;
}

/** All are always there, so that none moves under the pointer when the task changes state. Only a run has the first. */
export function TaskActions({ task, timeline }: { task: Task; timeline: RunTimeline | null }) {
  const actions: TaskAction[] = task.fanOut
    ? ['cancel', 'delete']
    : (Object.keys(WORDS) as TaskAction[]).filter((action) => action !== 'retryStep' || timeline);
  return actions.flatMap((action) => {
    const run = () => askOrAct(action, task, timeline);
    const unavailable = obstacle(action, task, timeline);
    return [
      <Action key={action} label={WORDS[action].verb} unavailable={unavailable} run={run} />,
      action === 'retry' && <EditAndRetry key="edit" task={task} unavailable={unavailable} />,
    ];
  });
}

/** A fan-out keeps a child's outcome for longer than its queue may keep the task. */
export async function retryChild(id: string): Promise<Outcome | void> {
  const [task, timeline] = await api.run(id);
  if (!task) return { warning: "Its queue's retention has removed this task, so it cannot be retried." };
  return askOrAct('retry', task, timeline);
}

function askOrAct(action: TaskAction, task: Task, timeline: RunTimeline | null) {
  const question = questionOf(action, task, timeline !== null && !obstacle('retryStep', task, timeline));
  return question ? ask({ ...question, run: () => act(action, task) }) : act(action, task);
}

function obstacle(action: TaskAction, task: Task, timeline: RunTimeline | null): string | false {
  // One that failed as it was written has left its children running.
  if (action === 'cancel' && task.state === 'failed' && hasOpenChildren(task)) return false;
  if (!ACTIONS_BY_STATE[task.state].includes(action)) return `Not for a task that is ${task.state}.`;
  if (action === 'retryStep') return timeline?.retryStepRefusal ?? false;
  const mayOweUndos = hasBegun(task) && task.finishedAt === undefined;
  return action === 'delete' && mayOweUndos && 'This run has begun. Cancel it first, so that it can undo its steps.';
}

function questionOf(action: TaskAction, task: Task, canGoOn: boolean): Omit<Question, 'run'> | undefined {
  const { verb, warning } = WORDS[action];
  const left = task.notUndone?.length ? <p>Not undone: {task.notUndone.join(', ')}</p> : null;
  const unheard = isCalledByRun(task) && <p class="notice warning">{FOR_RUNS.unheard}</p>;
  if (action === 'retryStep' && unheard) {
    return { title: 'Retry the step of a run that another called?', body: unheard, verb: 'Retry its step' };
  }
  if (action === 'retry' && task.needsAttention) {
    const body = [<p>This run needs attention, so it does not start over. {FOR_RUNS.goesOn}</p>, left];
    return { title: 'Retry what is left of this run?', body, verb: 'Retry task' };
  }
  if (action === 'retry' && hasBegun(task)) {
    const body = [
      <p>This workflow run starts over from its first step. {FOR_RUNS.startsOver}</p>,
      canGoOn && <p>To keep its finished steps, close this and press {WORDS.retryStep.verb}.</p>,
      unheard,
    ];
    return { title: 'Start this run over?', body, verb: 'Retry task', danger: true };
  }
  if (!warning) return undefined;
  const body = [
    <p>{task.fanOut ? FOR_FAN_OUTS[action] : warning}</p>,
    action === 'cancel' && hasBegun(task) && <p>{FOR_RUNS.undoes}</p>,
    action === 'delete' &&
      task.needsAttention && [<p class="notice bad">This run needs attention. {FOR_RUNS.forgets}</p>, left],
    task.parentId &&
      !task.finishedAt &&
      (isCalledByRun(task) ? (
        <p>The workflow run that called it is told that it was cancelled.</p>
      ) : (
        <p>Its fan-out counts it as cancelled.</p>
      )),
  ];
  const noun = task.fanOut ? 'fan-out' : 'task';
  return { title: `${verb} this ${noun}?`, body, verb: `${verb} ${noun}`, danger: true };
}

async function act(action: TaskAction, shown: Task): Promise<Outcome> {
  const { id, queue, state } = shown;
  if (action === 'cancel') {
    const outcome = await api.cancelTask(id);
    const hasCancelledChildren = shown.fanOut && (outcome !== 'finished' || state === 'failed');
    return hasCancelledChildren ? 'Cancelled the children that had not ended.' : CANCEL_OUTCOMES[outcome];
  }
  if (action !== 'runNow') await refuseIfChanged(shown);
  await api.steerTask(id, action);
  const done = `${WORDS[action].done} the task.`;
  if (action === 'delete') {
    go(link('tasks', { queue, state }));
    return done;
  }
  if (action === 'retryStep') return withHoldUps('The run goes on at the step that failed.', shown);
  if (action === 'runNow' || !hasBegun(shown)) return withHoldUps(done, shown);
  return withHoldUps(`${done} It ${shown.needsAttention ? 'takes up what was left' : 'starts over'}.`, shown);
}

/** A colleague's retry, for one, turns "take up what is left" into "start over". */
async function refuseIfChanged(shown: Task): Promise<void> {
  const task = await api.task(shown.id);
  const stage = (of: Task) => JSON.stringify([of.finishedAt, hasBegun(of), of.needsAttention]);
  if (task && stage(task) !== stage(shown)) {
    throw new Error(
      `The task has changed since it was shown, and is ${task.state}. Nothing was done: look at it again.`,
    );
  }
}
