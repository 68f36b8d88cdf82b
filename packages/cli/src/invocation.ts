import type { ActingAdmin } from '@drover/admin';
import { messageOf } from '@drover/core';
import type { Command, Option } from 'commander';
import { connectionOf, type ConnectionFlags } from './connection.js';
import { flag } from './flags.js';
import { createLogger } from './terminal/logger.js';
import { printJson, remark, write } from './terminal/output.js';

export interface GlobalFlags extends ConnectionFlags {
  json?: boolean;
  /** Of the commands that deal with singletons. */
  lockServers?: string[];
  /** Of those that enqueue and dequeue. */
  verbose?: boolean;
}

export interface CommandSpec {
  /** Its name and arguments: `show <id>`. */
  usage: string;
  summary: string;
  /** More for its own help. */
  details?: string;
  options?: Option[];
  examples: string[];
}

/** What a command that calls the admin API works with. */
export interface Invocation<Flags = object> {
  admin: ActingAdmin;
  flags: Flags & GlobalFlags;
  /** Prints `data` under `--json`, and otherwise `text`, which has escaped whatever came from users. */
  print: (data: unknown, text: string) => Promise<void>;
  /** Waits for `data`, and prints it with the text that `format` makes of it. */
  show: <Data>(data: Promise<Data>, format: (data: Data) => string) => Promise<void>;
}

export const verboseFlag = (): Option => flag('-v, --verbose', 'write a log line for each task to stderr');

/** The end of a command's help. Each line is what follows `drover`, unless it has the word already. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line.includes('drover ') ? '' : 'drover '}${line}`).join('\n')}`;
}

/** A group of verbs, which answers to its plural too. */
export function addNoun(program: Command, noun: string, summary: string): Command {
  return program.command(noun).alias(`${noun}s`).description(summary);
}

export function addCommand<Flags, Args extends unknown[]>(
  parent: Command,
  spec: CommandSpec,
  run: (flags: Flags & GlobalFlags, ...args: Args) => Promise<void>,
): void {
  const command = parent
    .command(spec.usage)
    .summary(spec.summary)
    .description([`${spec.summary.charAt(0).toUpperCase()}${spec.summary.slice(1)}.`, spec.details].join(' ').trim())
    .addHelpText('after', examples(...spec.examples));
  for (const option of spec.options ?? []) command.addOption(option);
  command.action(() => run(command.optsWithGlobals() as Flags & GlobalFlags, ...(command.processedArgs as Args)));
}

export function addAdminCommand<Flags, Args extends unknown[]>(
  parent: Command,
  spec: CommandSpec,
  run: (invocation: Invocation<Flags>, ...args: Args) => Promise<void>,
): void {
  addCommand(parent, spec, (flags: Flags & GlobalFlags, ...args: Args) =>
    withAdmin(flags, (invocation) => run(invocation, ...args)),
  );
}

export async function withAdmin<Flags>(
  flags: Flags & GlobalFlags,
  run: (invocation: Invocation<Flags>) => Promise<void>,
): Promise<void> {
  const { openAdmin } = await import('@drover/admin');
  // An outage needs no log line here: it is the command's error.
  const logger = flags.verbose ? await createLogger({}, process.stderr) : false;
  const actor = process.env.DROVER_ACTOR;
  const admin = openAdmin({ ...connectionOf(flags), lockServers: flags.lockServers, logger, actor })({
    via: 'command',
    onUnrecorded: (error) => remark(`This is missing from the audit log: ${messageOf(error)}`),
  });
  const print: Invocation['print'] = (data, text) => (flags.json ? printJson(data) : write(text && `${text}\n`));
  const show: Invocation['show'] = (pending, format) => pending.then((data) => print(data, format(data)));
  try {
    await run({ admin, flags, print, show });
  } finally {
    await admin.close();
  }
}
