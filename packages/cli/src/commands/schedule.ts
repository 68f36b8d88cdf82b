import type { Admin, ScheduleRef, ScheduleReport } from '@drover/admin/api';
import { found } from '@drover/core';
import type { Command } from 'commander';
import { flag } from '../flags.js';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { confirm } from '../terminal/output.js';
import { formatDetails, formatTable, styled } from '../terminal/table.js';
import { plural, printable } from '../terminal/text.js';
import { addPauseAndResume, pageOptions, printPages, yesFlag, type PageFlags } from './common-verbs.js';
import { formatRecurrence } from './task-views.js';

interface Flags {
  queue?: string;
}

const refOf = (name: string, { queue }: Flags): ScheduleRef => (queue === undefined ? name : { name, queue });

export function addScheduleCommands(program: Command): void {
  const schedule = addNoun(program, 'schedule', 'list, pause, run and remove recurring tasks');
  const about = (verb: string, summary: string) => ({
    usage: `${verb} <id-or-name>`,
    summary,
    options: [flag('-q, --queue <name>', 'for a name that several queues use')],
    examples: [`schedule ${verb} daily-report`],
  });

  addAdminCommand(
    schedule,
    {
      usage: 'list',
      summary: 'list the schedules, with their next and last runs',
      details: 'To make one, use enqueue with --every or --cron.',
      options: [flag('-q, --queue <name>', 'in this queue'), ...pageOptions()],
      examples: ['schedule list --queue reports'],
    },
    (invocation: Invocation<Flags & PageFlags>) => {
      const { admin, flags } = invocation;
      return printPages(invocation, (page) => admin.schedules.list({ queue: flags.queue, ...page }), formatSchedules);
    },
  );

  addAdminCommand(
    schedule,
    about('show', 'show one schedule'),
    ({ admin, flags, show }: Invocation<Flags>, name: string) => show(readSchedule(admin, name, flags), formatSchedule),
  );

  addAdminCommand(
    schedule,
    about('run', 'enqueue one extra run now, and print its id'),
    async ({ admin, flags, print }: Invocation<Flags>, name: string) => {
      const id = await admin.schedules.runNow(refOf(name, flags));
      await print({ id }, id);
    },
  );

  addPauseAndResume<Flags>(schedule, about, 'make no runs until it is resumed', ({ admin, flags }, verb, name) =>
    admin.schedules[verb](refOf(name, flags)),
  );

  const removing = about('remove', 'end a schedule, and cancel its tasks that have not started');
  addAdminCommand(
    schedule,
    { ...removing, options: [...removing.options, yesFlag()] },
    async ({ admin, flags, print }: Invocation<Flags & { yes?: boolean }>, name: string) => {
      const { id, waiting = 0 } = await readSchedule(admin, name, flags);
      const question = () => `Remove the schedule ${name}, and cancel ${plural(waiting, 'waiting task')}?`;
      if (waiting > 0) await confirm(flags, question);
      const { cancelled } = await admin.schedules.remove(id);
      const also = cancelled > 0 ? `, and cancelled ${plural(cancelled, 'waiting task')}` : '';
      await print({ name, removed: true, cancelled }, printable(`Removed the schedule ${name}${also}.`));
    },
  );
}

async function readSchedule(admin: Admin, name: string, flags: Flags): Promise<ScheduleReport> {
  return found(await admin.schedules.get(refOf(name, flags)), `schedule "${name}"`);
}

function warningOf({ error, undeclared }: ScheduleReport): string | undefined {
  return error ?? (undeclared ? 'no live node declares it' : undefined);
}

function formatSchedules(schedules: ScheduleReport[]): string {
  if (schedules.length === 0) return 'There are no schedules.';
  return formatTable(schedules, {
    id: ({ id }) => id,
    name: ({ name }) => name,
    task: ({ task }) => task,
    queue: ({ queue }) => queue,
    repeats: formatRecurrence,
    next: ({ paused, nextRunAt }) => (paused ? styled('yellow', 'paused') : nextRunAt),
    last: ({ lastRunAt }) => lastRunAt,
    runs: ({ runs }) => runs,
    skipped: ({ skipped }) => skipped,
    ...(schedules.some(warningOf) && { warning: (schedule: ScheduleReport) => styled('yellow', warningOf(schedule)) }),
  });
}

function formatSchedule(schedule: ScheduleReport): string {
  return formatDetails({
    Id: schedule.id,
    Name: schedule.name,
    Task: schedule.task,
    Queue: schedule.queue,
    Repeats: formatRecurrence(schedule),
    Paused: schedule.paused,
    Warning: styled('yellow', warningOf(schedule)),
    Overlap: schedule.overlap,
    'Catch-up': schedule.catchUp,
    Starts: schedule.startAt,
    Ends: schedule.endAt,
    Limit: schedule.limit,
    Waiting: schedule.waiting,
    Runs: schedule.runs,
    Skipped: schedule.skipped,
    'Next run': schedule.nextRunAt,
    'Last run': schedule.lastRunAt,
    'Last task': schedule.lastTaskId,
  });
}
