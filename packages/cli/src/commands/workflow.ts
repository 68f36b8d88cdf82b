import { found, type WorkflowOutline } from '@drover/core';
import type { Command } from 'commander';
import { flag, integer } from '../flags.js';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { paint, printable } from '../terminal/text.js';

export function addWorkflowCommands(program: Command): void {
  addAdminCommand(
    addNoun(program, 'workflow', "show a workflow's definition"),
    {
      usage: 'show <name> [version]',
      summary: 'outline a workflow as its workers define it',
      details: 'For a run, with its trace, use `task show`.',
      options: [flag('-q, --queue <name>', 'by default, the one under which a worker has registered it')],
      examples: ['workflow show order', 'workflow show order 2 --json'],
    },
    async ({ admin, flags, print }: Invocation<{ queue?: string }>, name: string, wanted: string | undefined) => {
      const version = wanted === undefined ? undefined : integer(0)(wanted, 'The version');
      const queue = flags.queue ?? (await admin.tasks.queueOf(name));
      const outline = found(await admin.workflows.outline({ queue, name, version }), `such workflow on ${queue}`);
      await print(outline, linesOf(outline).join('\n'));
    },
  );
}

function linesOf({ name, type, branches }: WorkflowOutline): string[] {
  const indent = (line: string) => `  ${line}`;
  const inside = branches.flatMap(({ label, nodes }) => {
    const lines = nodes.flatMap(linesOf);
    return label === 'steps' || lines.length === 0
      ? lines
      : [paint('dim', `${printable(label)}:`), ...lines.map(indent)];
  });
  return [`${printable(name)} ${paint('dim', `(${printable(type)})`)}`, ...inside.map(indent)];
}
