import type { Command } from 'commander';
import { addAdminCommand, type CommandSpec, type Invocation } from '../invocation.js';

/** A command whose first argument is a task's id. `run` gets the whole id for a short one. */
export function addTaskCommand<Flags, Args extends unknown[]>(
  parent: Command,
  spec: CommandSpec,
  run: (invocation: Invocation<Flags>, id: string, ...args: Args) => Promise<void>,
): void {
  addAdminCommand(parent, spec, async (invocation: Invocation<Flags>, id: string, ...args: Args) =>
    run(invocation, await invocation.admin.tasks.resolve(id), ...args),
  );
}
