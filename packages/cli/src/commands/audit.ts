import { describeDetail, type AuditQuery } from '@drover/admin/api';
import { formatDuration, pick } from '@drover/core';
import type { Command } from 'commander';
import { flag, integer, pastMoment } from '../flags.js';
import { addAdminCommand, type Invocation } from '../invocation.js';
import { remark } from '../terminal/output.js';
import { formatTable } from '../terminal/table.js';

export function addAuditCommand(program: Command): void {
  addAdminCommand(
    program,
    {
      usage: 'audit',
      summary: 'list who changed what, newest first',
      options: [
        flag('--since <time>', 'a time, or a duration that stands for that long ago', pastMoment),
        flag('--until <time>', 'the same, for the end', pastMoment),
        flag('--queue <name>', 'changes to this queue, and to its keys, tasks and schedules'),
        flag('--target <name>', 'changes to what has this name or id'),
        flag('--actor <name>', "changes by this token's name or user@host"),
        flag('--no-traffic', 'leave out enqueues over HTTP, and what producer tokens did'),
        flag('--limit <count>', 'how many; 50 by default', integer(1, 1000)),
        flag('--cursor <cursor>', 'go on from an earlier page'),
      ],
      examples: ['audit --since 12h', 'audit --queue mail --json'],
    },
    async ({ admin, flags, print }: Invocation<AuditQuery>) => {
      const page = await admin.audit.list(
        pick(flags, ['since', 'until', 'queue', 'target', 'actor', 'traffic', 'limit', 'cursor']),
      );
      const table = formatTable(page.items, {
        time: ({ at }) => at.toISOString().replace(/\.\d+/, ''),
        actor: ({ actor }) => actor,
        action: ({ action }) => action,
        target: ({ target }) => target,
        detail: ({ detail }) => describeDetail(detail, formatDuration),
      });
      await print(page, page.items.length > 0 ? table : 'No recorded change matches.');
      if (page.cursor && !flags.json) remark(`There are more. Add --cursor ${page.cursor}`);
    },
  );
}
