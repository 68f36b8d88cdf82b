import type { KeyReport } from '@drover/admin';
import { definedIn, type RateLimitOptions } from '@drover/core';
import type { Command, Option } from 'commander';
import { usageError } from '../failures.js';
import { clearable, flag, integer, orCleared, rate, type Clearable } from '../flags.js';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { formatRate, limitCell, OVERRIDE_LEGEND } from '../terminal/values.js';
import { remark } from '../terminal/output.js';
import { formatTable, styled } from '../terminal/table.js';
import { paint } from '../terminal/text.js';

interface SetFlags {
  concurrency?: Clearable<number>;
  rateLimit?: Clearable<RateLimitOptions>;
}

export function addKeyCommands(program: Command): void {
  const noun = addNoun(program, 'key', 'find the largest keys (tenants, accounts), and pause or limit one');

  addAdminCommand(
    noun,
    {
      usage: 'list <queue>',
      summary: 'list the keys with the most waiting tasks, and those that an operator has changed',
      options: [flag('--limit <n>', 'how many to list', integer(1))],
      examples: ['key list mail'],
    },
    ({ admin, flags: { limit }, show }: Invocation<{ limit?: number }>, queue: string) =>
      show(admin.keys.list(queue, { limit }), formatKeys),
  );

  const about = (verb: string, summary: string, options: Option[] = [], example = '') => ({
    usage: `${verb} <queue> <group> <key>`,
    summary,
    details: "The group is the task's name, unless its definition has key.group.",
    options,
    examples: [`key ${verb} mail send-invoice acme ${example}`.trim()],
  });

  for (const [verb, summary] of [
    ['show', 'show one key'],
    ['pause', 'let its running tasks finish, and start no other'],
    ['resume', 'resume a paused key'],
  ] as const) {
    addAdminCommand(noun, about(verb, summary), async ({ admin, print }, queue: string, group: string, key: string) => {
      if (verb !== 'show') await admin.keys[verb]({ queue, group, key });
      const report = await admin.keys.get({ queue, group, key });
      await print(report, formatKeys([report]));
      if (verb === 'resume' && report.concurrency === 0) remark('Its concurrency is 0, so nothing will start.');
    });
  }

  const limits = [
    flag('--concurrency <n>', 'tasks of this key at once; or clear', clearable(integer(0))),
    flag('--rate-limit <rate>', 'most starts in any such span: 10/1s; or clear', clearable(rate)),
  ];
  addAdminCommand(
    noun,
    about('set', "change one key's limits, live", limits, '--concurrency 4'),
    async ({ admin, flags, print }: Invocation<SetFlags>, queue: string, group: string, key: string) => {
      const changes = definedIn({ concurrency: orCleared(flags.concurrency), rateLimit: orCleared(flags.rateLimit) });
      if (Object.keys(changes).length === 0) throw usageError('Say what to change: --concurrency or --rate-limit.');
      const report = await admin.keys.update({ queue, group, key }, changes);
      await print(report, formatKeys([report]));
    },
  );
}

function formatKeys(keys: KeyReport[]): string {
  if (keys.length === 0) return 'No key has tasks waiting.';
  const table = formatTable(keys, {
    group: ({ group }) => group,
    key: ({ key }) => key,
    waiting: ({ waiting }) => waiting,
    active: ({ active }) => active,
    paused: ({ paused }) => styled(paused && 'yellow', paused),
    limit: ({ concurrency, overridden }) => limitCell(concurrency, overridden.includes('concurrency')),
    rate: ({ rateLimit, overridden }) => limitCell(formatRate(rateLimit), overridden.includes('rateLimit')),
  });
  return keys.some(({ overridden }) => overridden.length > 0) ? `${table}\n${paint('dim', OVERRIDE_LEGEND)}` : table;
}
