import type { EncryptionStatus, SecretUse } from '@drover/admin';
import type { Command } from 'commander';
import { addAdminCommand } from '../invocation.js';
import { formatTable, styled } from '../terminal/table.js';
import { printable } from '../terminal/text.js';

type Stored = SecretUse['stored'][number];

const REMEDIES: Record<Stored['kind'], string> = {
  task: 'wait for them to end and be removed, or cancel and delete them',
  'finished-task': 'wait for retention, or delete them',
  log: 'they go with their tasks',
  schedule: 'register them again, or remove them',
  outcome: 'they expire, at the latest with their keepResult',
  output: 'it goes with its task',
  'hand-off': 'run a worker that has the secret',
  'fan-out': 'they go with their fan-outs',
  blob: 'wait for them to expire, or put them again and delete the old ones',
  singleton: 'its last error goes with a later run, or remove it',
  node: 'a node is forgotten 15 minutes after its end',
  other: 'they belong to no registered queue',
};

export function addEncryptionCommands(program: Command): void {
  const noun = program.command('encryption').description('see which secrets are in use, or turn encryption off');

  addAdminCommand(
    noun,
    {
      usage: 'status',
      summary: 'say which secrets stored data and live nodes still use',
      details:
        'It reads all of the namespace within Redis, and needs no secret. With DROVER_ENCRYPTION_SECRETS, it says which ' +
        'of those each fingerprint is. It cannot see producers, or the rows of an outbox table.',
      examples: ['encryption status', `encryption status --json | jq '.secrets[] | {position, inUse}'`],
    },
    ({ admin, show }) => show(admin.encryption.status(), formatStatus),
  );

  addAdminCommand(
    noun,
    {
      usage: 'disable',
      summary: 'let clients that have no secret write again',
      details:
        'It decrypts nothing. It refuses while a live node encrypts, and any client that encrypts turns it on again.',
      examples: ['encryption disable'],
    },
    async ({ admin, print }) => {
      await admin.encryption.disable();
      await print({ encrypted: false }, 'Clients that have no secret may write again. What is encrypted stays so.');
    },
  );
}

function formatStatus({ encrypted, secrets, plainNodes }: EncryptionStatus): string {
  const parts = [encrypted ? 'The namespace is encrypted.' : 'The namespace is not encrypted.'];
  if (secrets.length > 0) parts.push(formatSecrets(secrets));
  const stored = secrets.flatMap(({ fingerprint, stored: own }) => own.map((row) => ({ fingerprint, ...row })));
  if (stored.length > 0) parts.push(formatStored(stored));
  if (encrypted && plainNodes.length > 0) {
    parts.push(printable(`Nodes that do not encrypt: ${plainNodes.map(({ name }) => name).join(', ')}.`));
  }
  return parts.join('\n\n');
}

function formatSecrets(secrets: SecretUse[]): string {
  return formatTable(secrets, {
    fingerprint: ({ fingerprint }) => fingerprint,
    given: ({ position }) => position && `secret ${position}`,
    state: ({ inUse }) => (inUse ? styled('yellow', 'in use') : styled('green', 'unused')),
    values: ({ stored }) => stored.reduce((sum, { count }) => sum + count, 0),
    'nodes encrypting': ({ nodes }) => nodes.filter(({ encrypts }) => encrypts).length,
    'nodes having': ({ nodes }) => nodes.length,
  });
}

function formatStored(rows: (Stored & { fingerprint: string })[]): string {
  return formatTable(rows, {
    fingerprint: ({ fingerprint }) => fingerprint,
    kind: ({ kind }) => kind,
    queue: ({ queue }) => queue,
    values: ({ count }) => count,
    example: ({ example }) => example,
    'to free the secret': ({ kind }) => REMEDIES[kind],
  });
}
