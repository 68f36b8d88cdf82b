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
  const about = (verb: string, summary: string) => ({
    usage: `${verb} <name>`,
    summary,
    examples: [`singleton ${verb} report`],
  });

  addAdminCommand(
    singleton,
    { usage: 'list', summary: 'list the singletons, with their holders', examples: ['singleton list'] },
    ({ admin, show }) => show(admin.singletons.list(), formatSingletons),
  );

  addPauseAndResume(
    singleton,
    about,
    'let a run in progress finish, and start no other',
    async ({ admin }, verb, name) => {
      const before = (await admin.singletons.list()).find((report) => report.name === name);
      await admin.singletons[verb](name);
      if (verb === 'resume') return [];
      return [
        ...(before?.holder ? [`Its run on ${before.holder} goes on until it ends.`] : []),
        ...(before?.runRequested ? ['The run that was asked for is withdrawn.'] : []),
      ];
    },
  );

  addAdminCommand(
    singleton,
    about('run', 'start one run now, despite its interval or a pause'),
    async ({ admin, print }, name: string) => {
      await admin.singletons.runNow(name);
      await print({ name, due: true }, printable(`The singleton ${name} is due now.`));
    },
  );

  addAdminCommand(
    singleton,
    about('remove', 'forget a singleton that nobody holds'),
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
    state: ({ state, paused }) => styled(paused && 'yellow', paused && state === 'running' ? 'running, paused' : state),
    holder: ({ holder }) => holder,
    ...(singletons.some(({ node }) => node) && { node: ({ node }: SingletonReport) => node?.name }),
    last: ({ lastRunAt }) => lastRunAt,
    next: ({ paused, runRequested, nextRunAt }) =>
      runRequested ? 'asked for' : paused ? styled('yellow', 'paused') : nextRunAt,
    fence: ({ fence }) => String(fence),
    ...(singletons.some(({ lastError }) => lastError) && {
      error: ({ lastError }: SingletonReport) => styled('red', lastError),
    }),
  });
}
