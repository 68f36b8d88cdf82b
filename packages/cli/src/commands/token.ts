import { ROLES, type Role } from '@drover/admin/api';
import type { Command } from 'commander';
import { flag } from '../flags.js';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { remark } from '../terminal/output.js';
import { formatTable } from '../terminal/table.js';
import { printable } from '../terminal/text.js';

export function addTokenCommands(program: Command): void {
  const noun = addNoun(program, 'token', 'create and revoke tokens for the HTTP API and the dashboard');

  addAdminCommand(
    noun,
    {
      usage: 'create <name>',
      summary: 'create a token, and print it this once',
      details:
        'A viewer reads. A producer enqueues, and follows or cancels a task whose id it has. An admin does everything.',
      options: [
        flag('--role <role>', 'what it may do').choices(ROLES).makeOptionMandatory(),
        flag('--no-data', "it sees states and counts, and no task's data"),
      ],
      examples: ['token create prometheus --role viewer --no-data'],
    },
    async ({ admin, flags, print }: Invocation<{ role: Role; data: boolean }>, name: string) => {
      const created = await admin.tokens.create({ name, role: flags.role, data: flags.data });
      await print(created, created.token);
      if (!flags.json) remark('Store it now: Redis keeps only its hash.');
    },
  );

  addAdminCommand(
    noun,
    { usage: 'list', summary: 'list the tokens', examples: ['token list'] },
    async ({ admin, print }) => {
      const tokens = await admin.tokens.list();
      const table = formatTable(tokens, {
        name: ({ name }) => name,
        role: ({ role }) => role,
        data: ({ data }) => (data === false ? 'no' : 'yes'),
        created: ({ createdAt }) => createdAt,
      });
      await print(tokens, tokens.length > 0 ? table : 'There are no tokens.');
    },
  );

  addAdminCommand(
    noun,
    { usage: 'revoke <name>', summary: 'revoke a token', examples: ['token revoke prometheus'] },
    async ({ admin, print }, name: string) => {
      await admin.tokens.revoke(name);
      await print({ name, revoked: true }, printable(`Revoked the token ${name}.`));
    },
  );
}
