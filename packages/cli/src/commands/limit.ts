import type { Admin, SharedLimitReport } from '@drover/admin';
import { found } from '@drover/core';
import type { Command } from 'commander';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { addPauseAndResume } from './common-verbs.js';
import { END_HOLD, formatLimited, limitChangesOf, limitOptions, obstaclesIn, type LimitFlags } from './limited.js';

export function addLimitCommands(program: Command): void {
  const noun = addNoun(program, 'limit', 'list the limits that queues share, and pause or change one');
  const about = (verb: string, summary: string, example = '') => ({
    usage: `${verb} <name>`,
    summary,
    examples: [`limit ${verb} stripe ${example}`.trim()],
  });

  addAdminCommand(
    noun,
    { usage: 'list', summary: 'list the shared limits, with the tasks that wait for each', examples: ['limit list'] },
    ({ admin, show }) => show(admin.sharedLimits.list(), formatLimits),
  );

  addAdminCommand(noun, about('show', 'show one shared limit'), ({ admin, show }, name: string) =>
    show(readLimit(admin, name), formatLimit),
  );

  addAdminCommand(
    noun,
    { ...about('set', 'change a shared limit, live', '--rate-limit 50/1s'), options: limitOptions('limit') },
    ({ admin, flags, show }: Invocation<LimitFlags>, name: string) =>
      show(admin.sharedLimits.update(name, limitChangesOf(flags)), formatLimit),
  );

  addPauseAndResume(noun, about, 'let its running tasks finish, and start no other', async ({ admin }, verb, name) => {
    await admin.sharedLimits[verb](name);
    return verb === 'resume' ? obstaclesIn(await readLimit(admin, name)) : [];
  });

  addAdminCommand(noun, about('end-hold', END_HOLD), async ({ admin, show }, name: string) => {
    await admin.sharedLimits.endHold(name);
    await show(readLimit(admin, name), formatLimit);
  });
}

async function readLimit(admin: Admin, name: string): Promise<SharedLimitReport> {
  return found(await admin.sharedLimits.get(name), `shared limit "${name}"`);
}

const formatLimit = (limit: SharedLimitReport) => formatLimits([limit]);

function formatLimits(limits: SharedLimitReport[]): string {
  if (limits.length === 0) return 'No worker has declared a shared limit.';
  return formatLimited(limits, {
    name: ({ name }) => name,
    'waiting in': ({ queues }) => queues.map(({ name }) => name).join(', ') || undefined,
  });
}
