import {
  describeUnchanged,
  describeUnsearched,
  statesFor,
  type BulkOutcome,
  type TaskAction,
  type TaskFilter,
} from '@drover/admin/api';
import { DroverError, type TaskInfo } from '@drover/core';
import type { Command } from 'commander';
import { usageError } from '../failures.js';
import { flag } from '../flags.js';
import { addAdminCommand, type Invocation } from '../invocation.js';
import { stopSignal } from '../signals.js';
import { confirm, remark } from '../terminal/output.js';
import { formatNumber, plural, printable } from '../terminal/text.js';
import { yesFlag } from './common-verbs.js';
import { editOf, editOptions, hasEdit, type EditFlags } from './task-edit.js';
import { filterOf, filterOptions } from './task-filter-flags.js';

type ActionFlags = TaskFilter & EditFlags & { all?: boolean; dryRun?: boolean; selection?: string; yes?: boolean };

interface Verb {
  verb: string;
  action: TaskAction;
  /** The verb in a sentence, if it is another. */
  phrase?: string;
  done: string;
  summary: string;
  filterExample: string;
}

const VERBS: Verb[] = [
  {
    verb: 'retry',
    action: 'retry',
    done: 'Retried',
    summary: 'give failed, cancelled or expired tasks a fresh set of attempts',
    filterExample: '--state failed --error ETIMEDOUT',
  },
  {
    verb: 'retry-step',
    action: 'retryStep',
    phrase: 'retry the failed step of',
    done: 'Retried the failed step of',
    summary: 'make failed workflow runs go on at the step that failed',
    filterExample: '--task publish --version 2',
  },
  {
    verb: 'cancel',
    action: 'cancel',
    done: 'Cancelled',
    summary: 'cancel unfinished tasks',
    filterExample: '--input tenant=acme',
  },
  {
    verb: 'run',
    action: 'runNow',
    done: 'Made ready',
    summary: 'run scheduled or retrying tasks now',
    filterExample: '--state retrying',
  },
  {
    verb: 'delete',
    action: 'delete',
    done: 'Deleted',
    summary: 'delete tasks, with all that is stored of them',
    filterExample: '--state completed --until 7d',
  },
];

export function addTaskChanges(task: Command): void {
  for (const verb of VERBS) {
    addAdminCommand(
      task,
      {
        usage: `${verb.verb} [id]`,
        summary: verb.summary,
        details: 'Name one by its id, or all that match with filters.',
        options: [
          ...filterOptions(),
          flag('--all', 'every task that it applies to, with no filter'),
          flag('--dry-run', 'count those that would change, and change nothing'),
          flag('--selection <id>', 'from --dry-run: change only the tasks that it counted'),
          ...(verb.action === 'retry' ? editOptions() : []),
          yesFlag(),
        ],
        examples: [
          `task ${verb.verb} "$ID"`,
          `task ${verb.verb} --queue mail ${verb.filterExample} --dry-run`,
          ...(verb.action === 'retry' ? ['task retry "$ID" --set user.email=ada@example.com'] : []),
        ],
      },
      (invocation: Invocation<ActionFlags>, id: string | undefined) =>
        id === undefined ? actOnMatches(invocation, verb) : actOnOne(invocation, verb, id),
    );
  }
}

async function actOnOne({ admin, flags, print }: Invocation<ActionFlags>, { action, done }: Verb, given: string) {
  if (Object.keys(filterOf(flags)).length > 0 || flags.all || flags.dryRun || flags.selection !== undefined) {
    const hint = action === 'retry' && flags.input ? ' To change its input, use --set or --new-input.' : '';
    throw usageError(
      `An id names one task. Filters, --all, --dry-run and --selection are for many, without an id.${hint}`,
    );
  }
  const id = await admin.tasks.resolve(given);
  const edit = hasEdit(flags) ? await editOf(admin, id, flags) : undefined;
  const task = action === 'retry' || action === 'delete' ? await admin.tasks.get(id) : undefined;
  const effect = task && effectOnRun(action, task);
  if (effect) await confirm(flags, () => `${effect} Go on?`);
  const outcome = await (edit ? admin.tasks.retry(id, edit) : admin.tasks[action](id));
  if (outcome === 'finished') throw new DroverError('CONFLICT', `The task ${id} has finished already.`, { id });
  const text = outcome === 'cancelling' ? `Told ${id} to stop.` : `${done} ${id}${edit ? ' with its new input' : ''}.`;
  await print({ id, action, ...(outcome ? { outcome } : {}) }, printable(sentences(text, effect)));
}

/** What is easy to miss about a change to a workflow run that has ended. */
function effectOnRun(action: TaskAction, { state, version, finishedAt, needsAttention, notUndone = [] }: TaskInfo) {
  if (version === undefined || !finishedAt || (action === 'retry' && state === 'completed')) return undefined;
  if (!needsAttention) return action === 'retry' ? 'The run starts over, so all of its steps run again.' : undefined;
  const left = notUndone.length > 0 ? ` Not undone: ${notUndone.join(', ')}.` : '';
  if (action === 'retry') return `The run takes up what is left, and does not start over.${left}`;
  return `The run needs attention, and its record goes for good.${left}`;
}

async function actOnMatches({ admin, flags, print }: Invocation<ActionFlags>, { action, done, ...words }: Verb) {
  const verb = words.phrase ?? words.verb;
  const filter = filterOf(flags);
  let { selection } = flags;
  if (hasEdit(flags)) throw usageError('A new input is for one task. Give its id.');
  if (Object.keys(filter).length === 0 && !flags.all) {
    throw usageError(`Say which tasks to ${verb}: an id, filters, or --all.`);
  }
  const count = () => admin.tasks.bulk(action, filter, { dryRun: true, selection });
  if (flags.dryRun) {
    const counted = await count();
    const summary = `A dry run: it would ${verb} ${plural(counted.matched, 'task')}.`;
    await print(counted, sentences(summary, whyNone(action, counted), ...notesOn(counted)));
    if (counted.matched > 0 && counted.selection && !flags.json) {
      remark(`To ${verb} only those, give --selection ${counted.selection} in place of --dry-run.`);
    }
    return;
  }

  let counted: BulkOutcome | undefined;
  if (selection === undefined) {
    await confirm(flags, async () => {
      counted = await count();
      selection = counted.selection;
      return sentences(`This will ${verb} ${plural(counted.matched, 'task')}.`, ...notesOn(counted), 'Go on?');
    });
  }
  const signal = stopSignal();
  let changed = 0;
  const outcome = await admin.tasks
    .bulk(action, filter, { selection, signal, onProgress: (progress) => (changed = progress.changed) })
    .catch((error: unknown) => (signal.aborted ? undefined : Promise.reject(error)));
  if (!outcome || outcome.cursor !== undefined) {
    throw new DroverError('STOPPED', `Interrupted after ${plural(outcome?.changed ?? changed, 'task')}.`);
  }
  const missed = (counted ?? outcome).matched - outcome.changed - (outcome.duplicates ?? 0);
  const notes = [
    missed > 0 && `${formatNumber(missed)} had moved on.`,
    whyNone(action, counted ?? outcome),
    ...notesOn({ ...counted, ...outcome, restarts: outcome.restarts }),
  ];
  await print(outcome, sentences(`${done} ${plural(outcome.changed, 'task')}.`, ...notes));
  // A script must not take it that all of the matches have been dealt with.
  if (outcome.unsearched ?? counted?.unsearched) {
    throw new DroverError('NO_SECRET', 'Tasks that might match were left alone. Run it again with their secret.');
  }
}

/** For a change that found nothing to do, and left nothing for a reason of its own. */
function whyNone(action: TaskAction, outcome: BulkOutcome): string | false {
  const states = new Intl.ListFormat('en', { type: 'disjunction' }).format(statesFor(action));
  return outcome.matched === 0 && !notesOn(outcome).some(Boolean) && `No ${states} task matches.`;
}

export function notesOn({
  restarts,
  refused,
  leftToParents,
  leftForAttention: left,
  unsearched,
  ...others
}: BulkOutcome): (string | false)[] {
  return [
    !!restarts && `Workflow runs that start over, with all their steps: ${formatNumber(restarts)}.`,
    !!refused &&
      `Runs left because they cannot go on at their step: ${formatNumber(refused)} (\`task show\` says why).`,
    !!leftToParents &&
      `Runs left because another run called them: ${formatNumber(leftToParents)} (a parent that goes on makes a new child).`,
    !!left && `Runs left because they need attention: ${formatNumber(left)} (see --needs-attention).`,
    ...describeUnchanged(others),
    !!unsearched && describeUnsearched(unsearched),
  ];
}

export const sentences = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(' ');
