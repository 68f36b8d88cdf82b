import { found } from '@drover/core';
import type { Command } from 'commander';
import { clearable, flag, integer, orCleared, type Clearable } from '../flags.js';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { printable } from '../terminal/text.js';
import { formatNode, formatNodes } from './node-views.js';

export function addNodeCommands(program: Command): void {
  const node = addNoun(program, 'node', 'list worker processes, and set their concurrency');

  addAdminCommand(
    node,
    { usage: 'list', summary: 'list the live nodes, and those that died lately', examples: ['node list'] },
    ({ admin, show }) => show(admin.nodes.list(), formatNodes),
  );

  addAdminCommand(
    node,
    { usage: 'show <id-or-name>', summary: 'show a node, or all of one name', examples: ['node show host-a'] },
    async ({ admin, print }, wanted: string) => {
      const nodes = (await admin.nodes.list()).filter(({ id, name }) => id === wanted || name === wanted);
      found(nodes[0], `node with the id or name "${wanted}"`);
      await print(nodes, nodes.map(formatNode).join('\n\n'));
    },
  );

  addAdminCommand(
    node,
    {
      usage: 'set <id-or-name>',
      summary: "change a node's concurrency, live",
      details:
        'By id it holds for that process only; by name, for every process of that name, restarts included. No running task is killed.',
      options: [
        flag('--concurrency <n>', 'tasks at once; 0 drains it; or clear', clearable(integer(0))).makeOptionMandatory(),
      ],
      examples: ['node set host-a --concurrency 0', 'node set host-a --concurrency clear'],
    },
    async ({ admin, flags, print }: Invocation<{ concurrency: Clearable<number> }>, wanted: string) => {
      const nodes = await admin.nodes.update(wanted, { concurrency: orCleared(flags.concurrency) });
      const forLater = printable(`No node named ${wanted} is live. The change holds for when one starts.`);
      await print(nodes, nodes.length > 0 ? formatNodes(nodes) : forLater);
    },
  );
}
