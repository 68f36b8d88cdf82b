import type { SingletonReport } from '@drover/admin';
import type { Command } from 'commander';
import { lockServersFlag } from '../connection.js';
import { addAdminCommand, addNoun } from '../invocation.js';
import { formatTable, styled } from '../terminal/table.js';
import { printable } from '../terminal/text.js';
import { addPauseAndResume } from './common-verbs.js';

export function addSingletonCommands(program: Command): void {
  const singleton = addNoun(program, 'singleton', 'list, pause, run and remove singletons').addOption(
    lockServersFlag(),
  );

  addAdminCommand(
    singleton,
    { usage: 'list', summary: 'list the singletons, with their holders', examples: ['singleton list'] },
    async ({ admin, print }) => {
      const singletons = await admin.singletons.list();
      await print(singletons, formatSingletons(singletons));
    },
  );

  addPauseAndResume(
    singleton,
    'report',
    'let a run in progress finish, and start no other',
    (admin) => admin.singletons,
  );

  addAdminCommand(
    singleton,
    {
      usage: 'run <name>',
      summary: 'start one run now, despite its interval or a pause',
      examples: ['singleton run report'],
    },
    async ({ admin, print }, name: string) => {
      await admin.singletons.runNow(name);
      await print({ name, due: true }, printable(`The singleton ${name} is due now.`));
    },
  );

  addAdminCommand(
    singleton,
    { usage: 'remove <name>', summary: 'forget a singleton that nobody holds', examples: ['singleton remove report'] },
    async ({ admin, print }, name: string) => {
      await admin.singletons.remove(name);
      await print({ name, removed: true }, printable(`Removed the singleton ${name}.`));
    },
  );
}

function formatSingletons(singletons: SingletonReport[]): string {
  if (singletons.length === 0) return 'There are no singletons.';
  return formatTable(singletons, {
    singleton: ({ name }) => name,
    state: ({ state }) => styled(state === 'paused' && 'yellow', state),
    holder: ({ holder }) => holder,
    last: ({ lastRunAt }) => lastRunAt,
    next: ({ paused, nextRunAt }) => (paused ? styled('yellow', 'paused') : nextRunAt),
    fence: ({ fence }) => String(fence),
    ...(singletons.some(({ lastError }) => lastError) && {
      error: ({ lastError }: SingletonReport) => styled('red', lastError),
    }),
  });
}
