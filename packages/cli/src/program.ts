import { VERSION } from '@drover/core';
import { Command, CommanderError } from 'commander';
import { addAuditCommand } from './commands/audit.js';
import { addBlobCommands } from './commands/blob.js';
import { addDequeueCommand } from './commands/dequeue.js';
import { addDevCommand } from './commands/dev.js';
import { addDoctorCommand } from './commands/doctor.js';
import { addEncryptionCommands } from './commands/encryption.js';
import { addEnqueueCommand } from './commands/enqueue.js';
import { addKeyCommands } from './commands/key.js';
import { addLimitCommands } from './commands/limit.js';
import { addNodeCommands } from './commands/node.js';
import { addOutboxCommands } from './commands/outbox.js';
import { addQueueCommands } from './commands/queue.js';
import { addScheduleCommands } from './commands/schedule.js';
import { addSchedulerCommand } from './commands/scheduler.js';
import { addServerCommand } from './commands/server.js';
import { addSingletonCommands } from './commands/singleton.js';
import { addStatsCommand } from './commands/stats.js';
import { addStatusCommand } from './commands/status.js';
import { addTaskCommands } from './commands/task.js';
import { addTokenCommands } from './commands/token.js';
import { addUpgradeCommand } from './commands/upgrade.js';
import { addWhyCommand } from './commands/why.js';
import { addWorkerCommand } from './commands/worker.js';
import { addWorkflowCommands } from './commands/workflow.js';
import { EXIT, EXIT_CODES_HELP, reportFailure, withoutPasswords } from './failures.js';
import { setting, toggle } from './flags.js';
import { examples, type GlobalFlags } from './invocation.js';
import { flush } from './terminal/output.js';
import { printableLines } from './terminal/text.js';

export function createProgram(): Command {
  const program = new Command('drover')
    .description('Run and operate Drover, a task queue on Redis.')
    .addOption(setting('--redis <url>', 'a redis:// URL, or ioredis options as JSON; REDIS_URL by default'))
    .addOption(toggle('--cluster', 'the URL is that of a Redis Cluster node, or several with commas between'))
    .addOption(setting('--namespace <name>', 'keeps deployments that share a Redis apart; drover by default'))
    .addOption(toggle('--allow-eviction', 'use a Redis that evicts keys, and so can lose tasks'))
    .option('--json', 'print JSON')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(printableLines(withoutPasswords(text))) })
    .showHelpAfterError('Add --help for the options and examples.')
    .exitOverride();

  program.commandsGroup('Run:');
  for (const add of [addDevCommand, addWorkerCommand, addSchedulerCommand, addServerCommand]) add(program);
  program.commandsGroup('Use:');
  for (const add of [addEnqueueCommand, addDequeueCommand, addStatusCommand, addWhyCommand, addDoctorCommand]) {
    add(program);
  }
  program.commandsGroup('Operate:');
  for (const add of [
    addQueueCommands,
    addTaskCommands,
    addStatsCommand,
    addNodeCommands,
    addScheduleCommands,
    addSingletonCommands,
    addKeyCommands,
    addLimitCommands,
    addWorkflowCommands,
    addBlobCommands,
    addOutboxCommands,
    addTokenCommands,
    addAuditCommand,
    addEncryptionCommands,
    addUpgradeCommand,
  ]) {
    add(program);
  }
  return program
    .commandsGroup('Help:')
    .helpCommand(true)
    .addHelpText('after', examples('dev tasks.ts', `enqueue sum '{"x":1,"y":2}' --wait`, 'task list --state failed'))
    .addHelpText('after', EXIT_CODES_HELP);
}

/** Whether `--version` comes with a value, to a command that has such a flag. The program would take it from that command. */
function hasVersionFilter(program: Command, args: string[]): boolean {
  if (!args.some((arg, at) => /^--version(=| [^-])/.test(`${arg} ${args[at + 1] ?? ''}`))) return false;
  let command = program;
  for (const word of program.parseOptions(args).operands) {
    command = command.commands.find((child) => child.name() === word) ?? command;
  }
  return command.options.some(({ long }) => long === '--version');
}

/** Runs one command line, and resolves with its exit code once all of its output is written. */
export async function main(args: string[]): Promise<number> {
  // `write` hears of a closed pipe through its callback.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  // Compose and shell scripts pass a variable that has no value as an empty one.
  for (const [name, value] of Object.entries(process.env)) {
    if (name.startsWith('DROVER_') && value === '') delete process.env[name];
  }
  const program = createProgram();
  try {
    program.version(VERSION, hasVersionFilter(program, args) ? '-V' : '-V, --version');
    await program.parseAsync(args, { from: 'user' });
    return Number(process.exitCode ?? EXIT.ok);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    return reportFailure(error, program.opts<GlobalFlags>().json);
  } finally {
    await flush();
  }
}
