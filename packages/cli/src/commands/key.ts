import type { KeyReport } from '@drover/admin';
import type { Command, Option } from 'commander';
import { flag, integer } from '../flags.js';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { remark } from '../terminal/output.js';
import { END_HOLD, formatLimited, limitChangesOf, limitOptions, obstaclesIn, type LimitFlags } from './limited.js';

export function addKeyCommands(program: Command): void {
  const noun = addNoun(program, 'key', 'find the largest keys (tenants, accounts), and pause or limit one');

  addAdminCommand(
    noun,
    {
      usage: 'list <queue>',
      summary: 'list the keys with the most waiting tasks, and those that are held, paused or changed',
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
    ['end-hold', END_HOLD],
  ] as const) {
    addAdminCommand(noun, about(verb, summary), async ({ admin, print }, queue: string, group: string, key: string) => {
      if (verb !== 'show') await admin.keys[verb === 'end-hold' ? 'endHold' : verb]({ queue, group, key });
      const report = await admin.keys.get({ queue, group, key });
      await print(report, formatKeys([report]));
      if (verb === 'resume') for (const obstacle of obstaclesIn(report)) remark(obstacle);
    });
  }

  addAdminCommand(
    noun,
    about('set', "change one key's limits, live", limitOptions('key'), '--concurrency 4'),
    async ({ admin, flags, print }: Invocation<LimitFlags>, queue: string, group: string, key: string) => {
      const report = await admin.keys.update({ queue, group, key }, limitChangesOf(flags));
      await print(report, formatKeys([report]));
    },
  );
}

function formatKeys(keys: KeyReport[]): string {
  if (keys.length === 0) return 'No key has tasks waiting.';
  return formatLimited(keys, { group: ({ group }) => group, key: ({ key }) => key });
}
