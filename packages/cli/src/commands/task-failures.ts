import type { FailureQuery } from '@drover/admin/api';
import { gatherFailures } from '@drover/admin/failures';
import type { Command } from 'commander';
import { flag, integer } from '../flags.js';
import { addAdminCommand, type Invocation } from '../invocation.js';
import { remark } from '../terminal/output.js';
import { formatFailures } from './task-views.js';

const DEFAULT_SAMPLE = 2000;
const STEP = 20_000;

export function addTaskFailures(task: Command): void {
  addAdminCommand(
    task,
    {
      usage: 'failures',
      summary: 'group the latest failures by error',
      options: [
        flag('-q, --queue <name>', 'in this queue'),
        flag('--sample <n>', `how many to look at; ${DEFAULT_SAMPLE} by default`, integer(1)),
        flag('--all', 'look at every failed task').conflicts('sample'),
        flag('--cursor <cursor>', 'go on from where a report stopped'),
        flag('--by <what>', "the pattern of the message, or only the error's name and code").choices([
          'message',
          'code',
        ]),
      ],
      examples: ['task failures --queue mail --all', 'task retry --failure "$GROUP"'],
    },
    async ({ admin, flags, print }: Invocation<FailureQuery & { all?: boolean }>) => {
      const { queue, by, cursor, sample = DEFAULT_SAMPLE } = flags;
      const report = await gatherFailures((position) => admin.tasks.failures({ queue, by, ...position }), {
        most: flags.all ? Infinity : sample,
        step: STEP,
        cursor,
      });
      await print(report, formatFailures(report, cursor === undefined));
      if (report.cursor && !flags.json) {
        remark(`For older ones too, add --all. For only those, --cursor '${report.cursor}'.`);
      }
    },
  );
}
