import type { Admin, ScheduleRef, ScheduleReport } from '@drover/admin/api';
import { found } from '@drover/core';
import type { Command } from 'commander';
import { flag } from '../flags.js';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { confirm } from '../terminal/output.js';
import { plural, printable } from '../terminal/text.js';
import { addPauseAndResume, pageOptions, printPages, yesFlag, type PageFlags } from './common-verbs.js';
import { formatSchedule, formatSchedules } from './schedule-views.js';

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
      options: [
        flag('-q, --queue <name>', 'in this queue'),
        flag('--prefix <text>', "whose name starts with this; without a name, whose task's does"),
        ...pageOptions(),
      ],
      examples: ['schedule list --queue reports', 'schedule list --prefix acme/'],
    },
    (invocation: Invocation<Flags & PageFlags & { prefix?: string }>) => {
      const { queue, prefix } = invocation.flags;
      return printPages(
        invocation,
        (page) => invocation.admin.schedules.list({ queue, prefix, ...page }),
        (schedules) => formatSchedules(schedules, prefix),
      );
    },
  );

  addAdminCommand(
    schedule,
    about('show', 'show one schedule, with its input and its recent runs'),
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
