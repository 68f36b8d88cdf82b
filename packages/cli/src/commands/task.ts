import { describeUnsearched, type TaskFilter } from '@drover/admin/api';
import { parseExactJson } from '@drover/admin/json';
import { DroverError, found, type SignalOptions } from '@drover/core';
import type { Command } from 'commander';
import { duration, flag } from '../flags.js';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { remark } from '../terminal/output.js';
import { formatData, LACKS_SECRET } from '../terminal/values.js';
import { printable } from '../terminal/text.js';
import { pageOptions, printPages, type PageFlags } from './common-verbs.js';
import { addTaskChanges } from './task-changes.js';
import { addTaskChildren } from './task-children.js';
import { addTaskInput } from './task-edit.js';
import { addTaskFailures } from './task-failures.js';
import { filterOf, filterOptions } from './task-filter-flags.js';
import { formatTask, formatTasks } from './task-views.js';
import { addTaskWatch } from './task-watch.js';
import { addTaskCommand } from './task-command.js';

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
    (invocation: Invocation<TaskFilter & PageFlags>) => {
      const filter = filterOf(invocation.flags);
      return printPages(invocation, (position) => invocation.admin.tasks.list({ ...filter, ...position }), formatTasks);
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
      let unsearched: number | undefined;
      const count = await admin.tasks.count(filterOf(flags), { onUnsearched: (missed) => (unsearched = missed) });
      await print({ count, unsearched }, String(count));
      if (unsearched && !flags.json) remark(describeUnsearched(unsearched));
    },
  );

  addTaskCommand(
    task,
    {
      usage: 'show <id>',
      summary: 'show a task: its input, result, errors, logs, output and trace',
      examples: ['task show "$ID"'],
    },
    async ({ admin, flags, print }, id: string) => {
      const info = found(await admin.tasks.get(id), `task ${id}. Its queue's retention may have removed it`);
      const timeline = info.version === undefined ? undefined : await admin.workflows.timeline(id);
      await print(info, formatTask(info, timeline));
      if (info.encrypted && !flags.json) remark(LACKS_SECRET);
    },
  );

  addTaskCommand(
    task,
    {
      usage: 'result <id>',
      summary: 'wait for a task to end, and print its result',
      details: 'It exits 1 if the task failed, was cancelled or expired.',
      options: [flag('--wait-timeout <duration>', 'give up waiting after this long', duration)],
      examples: ['task result "$ID" --wait-timeout 30s'],
    },
    async ({ admin, flags, print }: Invocation<{ waitTimeout?: number }>, id: string) => {
      const result = await admin.producer.result(id, { timeout: flags.waitTimeout });
      await print({ id, result }, formatData(result));
    },
  );

  addTaskCommand(
    task,
    {
      usage: 'data <id>',
      summary: "print a workflow run's data: its ctx.data, or a function's results by step",
      options: [flag('--step <name>', 'only the result of this step of a function')],
      examples: ['task data "$ID"', 'task data "$ID" --step draft --json'],
    },
    async ({ admin, flags: { step }, print }: Invocation<{ step?: string }>, id: string) => {
      const data = await (step === undefined ? admin.producer.data(id) : admin.workflows.stepResult(id, step));
      if (data === undefined && step === undefined) {
        const { version } = found(await admin.tasks.get(id), `task ${id}`);
        const message = `Task ${id} has no data: it is not a workflow run, or has not begun.`;
        if (version === undefined) throw new DroverError('CONFLICT', message, { id });
      }
      await print({ id, data }, formatData(data));
    },
  );

  addTaskInput(task);
  addTaskFailures(task);
  addTaskWatch(task);
  addTaskChildren(task);
  addTaskChanges(task);

  addTaskCommand(
    task,
    {
      usage: 'signal <id> <name> [json]',
      summary: "send a value to a workflow run's waitFor",
      options: [flag('--idempotency-key <key>', 'a second signal with this key is dropped')],
      examples: [`task signal "$ID" approval '{"by":"finance"}' --idempotency-key round-1`],
    },
    async ({ admin, flags, print }: Invocation<SignalOptions>, id: string, name: string, json: string | undefined) => {
      const value = json === undefined ? undefined : parseExactJson(json, 'The value');
      await admin.producer.signal(id, name, value, { idempotencyKey: flags.idempotencyKey });
      await print({ id, signal: name }, printable(`Sent ${name} to ${id}.`));
    },
  );
}
