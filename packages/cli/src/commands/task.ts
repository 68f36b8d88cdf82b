import type { TaskAction, TaskFilter } from '@drover/admin';
import { parseExactJson } from '@drover/admin/json';
import { checkChoice, DroverError, TASK_STATES } from '@drover/core';
import type { Command } from 'commander';
import { found, usageError } from '../exit-codes.js';
import { duration, flag, given, integer, list, pairsFlag, pastMoment, type Parser } from '../flags.js';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { stopSignal } from '../signals.js';
import { formatData } from '../terminal/formats.js';
import { confirm } from '../terminal/output.js';
import { formatNumber, plural, printable } from '../terminal/text.js';
import { collectPages, pageOptions, remarkOnMore, yesFlag, type PageFlags } from './common-verbs.js';
import { formatFailures, formatTask, formatTasks } from './task-views.js';

type ActionFlags = TaskFilter & { all?: boolean; dryRun?: boolean; yes?: boolean };

interface Verb {
  verb: string;
  action: TaskAction;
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

const states: Parser = (text, name) => list(text, name).map((state) => checkChoice(state, TASK_STATES, name));

const filterOptions = () => [
  flag('-q, --queue <name>', 'in this queue'),
  flag('-s, --state <list>', `in one of these states: ${TASK_STATES.join(', ')}`, states),
  flag('--task <name>', 'of this name'),
  flag('--node <id-or-name>', 'that this node runs, or last ran'),
  flag('--key <key>', 'with this key'),
  flag('--since <time>', 'finished, or else enqueued, since this time or this long ago: 2h', pastMoment),
  flag('--until <time>', 'and before this one', pastMoment),
  pairsFlag('--input <path=value>', 'with this in the input: user.id=7'),
  flag('--error <text>', 'with this text in the error'),
  flag('--failure <id>', 'in this group of `task failures`'),
];

export function addTaskCommands(program: Command): void {
  const task = addNoun(program, 'task', 'search, show, retry, cancel and delete tasks');

  addAdminCommand(
    task,
    {
      usage: 'list',
      summary: 'list or search tasks',
      options: [...filterOptions(), ...pageOptions()],
      examples: ['task list --queue mail --state failed --since 1h', 'task list --input user.id=7 --json'],
    },
    async ({ admin, flags, print }: Invocation<TaskFilter & PageFlags>) => {
      const page = await collectPages(flags, (position) => admin.tasks.list({ ...filterOf(flags), ...position }));
      await print(page, formatTasks(page.items));
      remarkOnMore(page, flags);
    },
  );

  addAdminCommand(
    task,
    {
      usage: 'count',
      summary: 'count the tasks that match',
      options: filterOptions(),
      examples: ['task count --state waiting,retrying'],
    },
    async ({ admin, flags, print }: Invocation<TaskFilter>) => {
      const count = await admin.tasks.count(filterOf(flags));
      await print({ count }, String(count));
    },
  );

  addAdminCommand(
    task,
    {
      usage: 'show <id>',
      summary: 'show a task: its input, result, errors, logs, output and trace',
      examples: ['task show "$ID"'],
    },
    async ({ admin, print }, id: string) => {
      const info = found(await admin.tasks.get(id), `task ${id}. Its queue's retention may have removed it`);
      await print(info, formatTask(info));
    },
  );

  addAdminCommand(
    task,
    {
      usage: 'result <id>',
      summary: 'wait for a task to end, and print its result',
      details: 'It exits 1 if the task failed, was cancelled or expired.',
      options: [flag('--wait-timeout <duration>', 'give up waiting after this long', duration)],
      examples: ['task result "$ID" --wait-timeout 30s'],
    },
    async ({ admin, flags, print }: Invocation<{ waitTimeout?: number }>, id: string) => {
      const result = await admin.producer.result(id, given({ timeout: flags.waitTimeout }));
      await print({ id, result }, formatData(result));
    },
  );

  addAdminCommand(
    task,
    {
      usage: 'failures',
      summary: 'group the latest failures by error',
      options: [flag('-q, --queue <name>', 'in this queue'), flag('--sample <n>', 'how many to look at', integer(1))],
      examples: ['task failures --queue mail', 'task retry --failure "$GROUP"'],
    },
    async ({ admin, flags: { queue, sample }, print }: Invocation<{ queue?: string; sample?: number }>) => {
      const report = await admin.tasks.failures(given({ queue, sample }));
      await print(report, formatFailures(report));
    },
  );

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
          yesFlag(),
        ],
        examples: [`task ${verb.verb} "$ID"`, `task ${verb.verb} --queue mail ${verb.filterExample} --dry-run`],
      },
      (invocation: Invocation<ActionFlags>, id: string | undefined) =>
        id === undefined ? actOnMatches(invocation, verb) : actOnOne(invocation, verb, id),
    );
  }

  addAdminCommand(
    task,
    {
      usage: 'signal <id> <name> [json]',
      summary: "send a value to a workflow run's waitFor",
      examples: [`task signal "$ID" approval '{"by":"finance"}'`],
    },
    async ({ admin, print }, id: string, name: string, json: string | undefined) => {
      await admin.producer.signal(id, name, json === undefined ? undefined : parseExactJson(json, 'The value'));
      await print({ id, signal: name }, printable(`Sent ${name} to ${id}.`));
    },
  );
}

function filterOf({ queue, state, task, node, key, since, until, input, error, failure }: TaskFilter): TaskFilter {
  const filter = given({ queue, state, task, node, key, since, until, input, error, failure });
  // An unset shell variable must not widen a filter to everything.
  const [blank] = Object.entries(filter).find(([, value]) => value === '') ?? [];
  if (blank) throw usageError(`--${blank} is empty.`);
  return filter;
}

async function actOnOne({ admin, flags, print }: Invocation<ActionFlags>, { action, done }: Verb, id: string) {
  if (Object.keys(filterOf(flags)).length > 0 || flags.all || flags.dryRun) {
    throw usageError('An id names one task. Filters, --all and --dry-run are for many, without an id.');
  }
  const outcome = await admin.tasks[action](id);
  if (outcome === 'finished') throw new DroverError('CONFLICT', `The task ${id} has finished already.`, { id });
  const text = outcome === 'cancelling' ? `Told ${id} to stop.` : `${done} ${id}.`;
  await print({ id, action, ...(outcome ? { outcome } : {}) }, printable(text));
}

async function actOnMatches({ admin, flags, print }: Invocation<ActionFlags>, { verb, action, done }: Verb) {
  const filter = filterOf(flags);
  if (Object.keys(filter).length === 0 && !flags.all) {
    throw usageError(`Say which tasks to ${verb}: an id, filters, or --all.`);
  }
  const dryRun = () => admin.tasks.bulk(action, filter, { dryRun: true });
  if (flags.dryRun) {
    const outcome = await dryRun();
    return print(outcome, `A dry run: it would ${verb} ${plural(outcome.matched, 'task')}.`);
  }

  await confirm(flags, async () => `This will ${verb} ${plural((await dryRun()).matched, 'task')}. Go on?`);
  const signal = stopSignal();
  let changed = 0;
  const outcome = await admin.tasks
    .bulk(action, filter, { signal, onProgress: (progress) => (changed = progress.changed) })
    .catch((error: unknown) => (signal.aborted ? undefined : Promise.reject(error)));
  if (!outcome || outcome.cursor !== undefined) {
    throw new DroverError('STOPPED', `Interrupted after ${plural(outcome?.changed ?? changed, 'task')}.`);
  }
  const missed = outcome.matched - outcome.changed;
  await print(
    outcome,
    `${done} ${plural(outcome.changed, 'task')}.${missed > 0 ? ` ${formatNumber(missed)} had moved on.` : ''}`,
  );
}
