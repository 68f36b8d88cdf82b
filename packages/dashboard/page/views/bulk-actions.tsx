import { ACTIONS_BY_STATE, describeUnchanged, describeUnsearched, DRAINED_STATES, STATES } from '@drover/admin/api';
import type { BulkOutcome, Exemption, TaskAction } from '@drover/admin/api';
import { api, type Filter } from '../data/api.js';
import { withHoldUps } from '../data/hold-ups.js';
import { messageOf } from '../data/request.js';
import { count, plural } from '../format.js';
import { Action } from '../parts/action.js';
import { ask, showWork, type Question, type Work } from '../parts/dialog.js';
import { Facts } from '../parts/layout.js';
import type { Outcome } from '../parts/toasts.js';
import { link } from '../route.js';
import { FOR_RUNS, WORDS } from './action-words.js';

/** A dry run's figures, and the server's handle on the very tasks that it counted. */
interface Counted {
  matched: number;
  leftForAttention: number;
  leftToParents: number;
  restarts: number;
  refused: number;
  unsearched: number;
  exempt?: BulkOutcome['exempt'];
  selection?: string;
  cursor?: string;
}

interface Subject {
  filter: Filter;
  /** Of the failure group that the filter names. */
  pattern?: string;
}

interface BulkProps extends Subject {
  /** Whether workflow runs are among the tasks in view. */
  hasRuns: boolean;
  unavailable?: string | false;
}

const LABELS: Partial<Record<TaskAction, string>> = { runNow: 'Run all now', retryStep: 'Retry failed steps' };

/** For all that match a filter. It takes a state, so that nobody acts on more kinds of task than they meant to. */
export function BulkActions({ hasRuns, unavailable, ...subject }: BulkProps) {
  const { filter, pattern } = subject;
  const state = STATES.find((known) => known === filter.state);
  const actions = (state ? ACTIONS_BY_STATE[state] : []).filter((action) => action !== 'retryStep' || hasRuns);
  return actions.map((action) => (
    <Action
      key={action}
      label={LABELS[action] ?? `${WORDS[action].verb} all`}
      on={pattern && `that failed with ${pattern}`}
      unavailable={unavailable}
      run={() => countAndAsk(action, filter, (counted) => bulkQuestion(action, subject, counted))}
    />
  ));
}

export function retryFailedChildren(parent: string): Promise<Outcome | void> {
  const filter: Filter = { parent, state: 'failed' };
  return countAndAsk('retry', filter, (counted) => bulkQuestion('retry', { filter }, counted));
}

export function drain(queue: string): Promise<Outcome | void> {
  const filter: Filter = { queue, state: DRAINED_STATES };
  return countAndAsk('delete', filter, (counted) => ({
    title: `Drain ${queue}?`,
    body: [
      <p>
        This deletes the {plural(counted.matched, 'task')} counted as waiting, scheduled or retrying, and cannot be
        undone. Tasks that arrive later stay, as do schedules and workflow runs that have begun.
      </p>,
      skipped(counted).map((note) => <p class="notice warning">{note}</p>),
      <LeftForAttention filter={{ queue }} counted={counted} />,
    ],
    verb: 'Drain',
    danger: true,
    run: async () =>
      summarize('delete', { changed: await api.drainQueue(queue, selectionOf(counted)), duplicates: 0 }, counted),
  }));
}

async function countAndAsk(
  action: TaskAction,
  filter: Filter,
  toQuestion: (counted: Counted) => Question,
): Promise<Outcome | void> {
  let counted = await countOn(action, filter, {
    matched: 0,
    leftForAttention: 0,
    leftToParents: 0,
    restarts: 0,
    refused: 0,
    unsearched: 0,
  });
  if (counted.cursor) {
    await showWork('Counting…', async ({ signal, report }) => {
      while (counted.cursor && !signal.aborted) {
        report(`${count(counted.matched)} so far. Nothing is changed yet.`);
        counted = await countOn(action, filter, counted);
      }
    });
  }
  if (counted.cursor) return 'Stopped counting. Nothing was changed.';
  if (counted.matched > 0) return ask(toQuestion(counted));
  const reasons = [
    ...skipped(counted),
    ...(counted.leftForAttention > 0
      ? [`${leftAlone(counted)} Search for those that need attention to act on them.`]
      : []),
  ];
  const why = reasons.join(' ') || `No ${[filter.state].flat().join(' or ')} task matches now.`;
  return { warning: `Nothing was changed. ${why}` };
}

async function countOn(action: TaskAction, filter: Filter, before: Counted): Promise<Counted> {
  const step = await api.bulk(action, filter, { dryRun: true, cursor: before.cursor });
  const exempt = { ...before.exempt };
  for (const [why, more] of Object.entries(step.exempt ?? {}) as [Exemption, number][]) {
    exempt[why] = (exempt[why] ?? 0) + more;
  }
  return {
    exempt,
    matched: before.matched + step.matched,
    leftForAttention: before.leftForAttention + (step.leftForAttention ?? 0),
    leftToParents: before.leftToParents + (step.leftToParents ?? 0),
    restarts: before.restarts + (step.restarts ?? 0),
    refused: before.refused + (step.refused ?? 0),
    unsearched: before.unsearched + (step.unsearched ?? 0),
    selection: step.selection ?? before.selection,
    cursor: step.cursor,
  };
}

function bulkQuestion(action: TaskAction, { filter, pattern }: Subject, counted: Counted): Question {
  const { verb, warning } = WORDS[action];
  const { matched, restarts } = counted;
  const isForSteps = action === 'retryStep';
  return {
    title: isForSteps
      ? `Retry the failed step of ${plural(matched, 'run')}?`
      : `${verb} ${plural(matched, `${String(filter.state)} task`)}?`,
    body: [
      <p>
        This is for all that were counted just now, on every page, and for none that comes later. {warning}{' '}
        {action === 'cancel' && FOR_RUNS.undoes}
        {isForSteps && FOR_RUNS.keepsSteps}
      </p>,
      <Facts of={describe(filter, pattern)} />,
      restarts > 0 && (
        <p class="notice bad">
          {plural(restarts, 'workflow run')} will start over. {FOR_RUNS.startsOver} {FOR_RUNS.callsAgain}
          {filter.state === 'failed' && ` To keep finished steps, close this and press ${LABELS.retryStep}.`}
        </p>
      ),
      filter.needsAttention && action === 'retry' && <p>Each of these runs needs attention. {FOR_RUNS.goesOn}</p>,
      filter.needsAttention && action === 'delete' && (
        <p class="notice bad">Each of these runs needs attention. {FOR_RUNS.forgets}</p>
      ),
      skipped(counted).map((note) => <p class="notice warning">{note}</p>),
      <LeftForAttention filter={filter} counted={counted} />,
    ],
    verb: isForSteps ? 'Retry steps' : `${verb} tasks`,
    danger: warning !== undefined || restarts > 0,
    run: (_, work) => change(action, filter, counted, work),
  };
}

function describe(
  { queue, task, parent, schedule, version, input, meta, error, pastError, failure, node, key, since, until }: Filter,
  pattern?: string,
) {
  const fields = (given: Filter['input']) => given && Object.entries(given).map(([path, value]) => `${path}=${value}`);
  const moment = (at: string | undefined) => at && new Date(at).toLocaleString();
  return {
    Queue: queue ?? (parent ? undefined : 'every queue'),
    'Task name': task,
    Parent: parent,
    Schedule: schedule,
    Version: version,
    'Failure group': failure && (pattern ?? failure),
    Input: fields(input),
    Meta: fields(meta),
    'Error contains': error,
    "Any attempt's error": pastError,
    Node: node,
    Key: key,
    Since: moment(since),
    Until: moment(until),
  };
}

const leftAlone = ({ leftForAttention: runs }: Counted) =>
  runs === 1
    ? '1 run needs attention, and is left as it is.'
    : `${count(runs)} runs need attention, and are left as they are.`;

const refusedRuns = ({ refused: runs }: Counted) =>
  runs === 1
    ? '1 run cannot go on at its step, and is left as it is. Its page says why.'
    : `${count(runs)} runs cannot go on at their step, and are left as they are. Their pages say why.`;

const calledRuns = ({ leftToParents: runs }: Counted) =>
  runs === 1
    ? '1 run was called by another, and is left as it is. Its parent makes a new child when it goes on.'
    : `${count(runs)} runs were called by others, and are left as they are. Their parents make new children when they go on.`;

const skipped = (counted: Counted) => [
  ...(counted.refused > 0 ? [refusedRuns(counted)] : []),
  ...(counted.leftToParents > 0 ? [calledRuns(counted)] : []),
  ...describeUnchanged(counted),
  ...(counted.unsearched > 0 ? [describeUnsearched(counted.unsearched)] : []),
];

function LeftForAttention({ filter: { queue }, counted }: { filter: Filter; counted: Counted }) {
  if (counted.leftForAttention === 0) return null;
  return (
    <p class="notice warning">
      <span>{leftAlone(counted)}</span>
      <a href={link('tasks', { queue, needsAttention: 'true' })}>Show</a>
    </p>
  );
}

async function change(
  action: TaskAction,
  filter: Filter,
  counted: Counted,
  { signal, report }: Work,
): Promise<Outcome> {
  const { done } = WORDS[action];
  const selection = selectionOf(counted);
  let [changed, duplicates] = [0, 0];
  let cursor: string | undefined;
  do {
    const step = await api.bulk(action, filter, { selection, cursor }).catch((error: unknown) => {
      throw changed === 0 ? error : new Error(`${done} ${plural(changed, 'task')}, then failed. ${messageOf(error)}`);
    });
    changed += step.changed;
    duplicates += step.duplicates ?? 0;
    cursor = step.cursor;
    report(`${done} ${count(changed)} so far. Close to stop.`);
  } while (cursor && !signal.aborted);

  if (cursor) return { warning: `${done} ${plural(changed, 'task')} of ${count(counted.matched)}, then stopped.` };
  const news = summarize(action, { changed, duplicates }, counted);
  return changed > 0 && action !== 'cancel' && action !== 'delete' ? withHoldUps(news, filter) : news;
}

/** Without it the server would take all that match by now. */
function selectionOf({ selection }: Counted): string {
  if (selection === undefined) throw new Error('The server did not keep what it counted. Nothing was changed.');
  return selection;
}

function summarize(
  action: TaskAction,
  { changed, duplicates }: { changed: number; duplicates: number },
  counted: Counted,
): string | { warning: string } {
  const missed = counted.matched - changed - duplicates;
  const reasons = [
    ...describeUnchanged({ duplicates }),
    ...(missed > 0 ? [`${count(missed)} of those counted had moved on to another state, or had been removed.`] : []),
    ...skipped(counted),
    ...(counted.leftForAttention > 0 ? [leftAlone(counted)] : []),
  ];
  const done = `${WORDS[action].done} ${plural(changed, 'task')}.`;
  return reasons.length === 0 ? done : { warning: [done, ...reasons].join(' ') };
}
