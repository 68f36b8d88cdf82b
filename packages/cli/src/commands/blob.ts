import { randomUUID } from 'node:crypto';
import { lstat, open, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Readable } from 'node:stream';
import { DroverError, found, messageOf, pick, type BlobInfo, type BlobOptions } from '@drover/core';
import type { Command } from 'commander';
import { duration, flag, pairsFlag } from '../flags.js';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { formatData, formatUnopened } from '../terminal/values.js';
import { write } from '../terminal/output.js';
import { formatDetails, formatTable } from '../terminal/table.js';
import { formatBytes, printable, printableLines } from '../terminal/text.js';
import { pageOptions, printPages, type PageFlags } from './common-verbs.js';

interface Flags extends PageFlags, BlobOptions {
  taskId?: string;
  output?: string;
}

const metadataFlag = (description = 'the newest of that filename with this metadata') =>
  pairsFlag('-m, --metadata <name=value>', description);

export function addBlobCommands(program: Command): void {
  const blob = addNoun(program, 'blob', 'store and fetch content that is too large for a task');

  addAdminCommand(
    blob,
    {
      usage: 'put <file>',
      summary: 'store a file, or stdin for -, and print its id',
      options: [
        flag('--filename <name>', "the file's own by default"),
        metadataFlag('to find it by'),
        flag('--content-type <type>', 'its media type'),
        flag('--expires-in <duration>', 'how long to keep it', duration),
      ],
      examples: [
        'blob put report.pdf --metadata month=2030-01 --expires-in 30d',
        'pg_dump app | drover blob put - --filename app.sql',
      ],
    },
    async ({ admin, flags, print }: Invocation<Flags>, path: string) => {
      const { filename = path === '-' ? undefined : basename(path), metadata, contentType, expiresIn } = flags;
      const id = await admin.blobs.put(await openContent(path), { filename, metadata, contentType, expiresIn });
      await print({ id }, id);
    },
  );

  addAdminCommand(
    blob,
    {
      usage: 'get <id-or-filename>',
      summary: "write a blob's content to stdout or a file",
      options: [metadataFlag(), flag('-o, --output <path>', 'write to this file')],
      examples: ['blob get report.pdf --metadata month=2030-01 --output january.pdf'],
    },
    async ({ admin, flags }: Invocation<Flags>, wanted: string) => {
      const content = await admin.blobs.stream(wanted, flags.metadata);
      if (flags.output !== undefined) return save(content, flags.output);
      if (process.stdout.isTTY) content.setEncoding('utf8');
      for await (const chunk of content as AsyncIterable<string | Buffer>) {
        await write(process.stdout.isTTY ? printableLines(String(chunk)) : chunk);
      }
    },
  );

  addAdminCommand(
    blob,
    {
      usage: 'show <id-or-filename>',
      summary: 'show what is known of a blob',
      options: [metadataFlag()],
      examples: ['blob show report.pdf'],
    },
    async ({ admin, flags, print }: Invocation<Flags>, wanted: string) => {
      const info = found(await admin.blobs.info(wanted, flags.metadata), `blob "${wanted}"`);
      await print(info, formatBlob(info));
    },
  );

  addAdminCommand(
    blob,
    {
      usage: 'list',
      summary: 'list blobs',
      options: [
        flag('--filename <name>', 'of this filename'),
        metadataFlag('with this metadata'),
        flag('--task-id <id>', 'that this task stored'),
        ...pageOptions(),
      ],
      examples: ['blob list --filename report.pdf'],
    },
    (invocation: Invocation<Flags>) => {
      const query = pick(invocation.flags, ['filename', 'metadata', 'taskId']);
      return printPages(invocation, (position) => invocation.admin.blobs.list({ ...query, ...position }), formatBlobs);
    },
  );

  addAdminCommand(
    blob,
    { usage: 'delete <id>', summary: 'delete a blob', examples: ['blob delete "$ID"'] },
    async ({ admin, print }, id: string) => {
      found((await admin.blobs.delete(id)) || undefined, `blob with the id ${id}`);
      await print({ id, deleted: true }, printable(`Deleted the blob ${id}.`));
    },
  );
}

async function openContent(path: string): Promise<Readable> {
  if (path === '-') return process.stdin;
  try {
    if ((await stat(path)).isDirectory()) throw new Error('it is a folder');
    return (await open(path)).createReadStream();
  } catch (cause) {
    throw new DroverError('INVALID_ARGUMENT', `Cannot read ${path}: ${messageOf(cause)}`, { cause });
  }
}

/** The file appears only when it is whole and its checksum has held. */
async function save(content: Readable, path: string): Promise<void> {
  // A rename would replace a device or a link, such as /dev/stdout, so those are written through.
  const isSpecial = (await lstat(path).catch(() => undefined))?.isFile() === false;
  const partial = `${path}.${randomUUID().slice(0, 8)}.part`;
  try {
    await writeFile(isSpecial ? path : partial, content);
    if (!isSpecial) await rename(partial, path);
  } catch (cause) {
    await rm(partial, { force: true }).catch(() => {});
    if (cause instanceof DroverError) throw cause;
    throw new DroverError('INVALID_ARGUMENT', `Cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}

const filenameOf = ({ filename, encrypted, damaged }: BlobInfo) =>
  encrypted ? formatUnopened(damaged ? 'damaged' : 'encrypted') : filename;
const metadataOf = ({ metadata }: BlobInfo) => (Object.keys(metadata).length > 0 ? metadata : undefined);

function formatBlobs(blobs: BlobInfo[]): string {
  if (blobs.length === 0) return 'No blob matches.';
  return formatTable(blobs, {
    id: ({ id }) => id,
    filename: filenameOf,
    size: ({ size }) => formatBytes(size),
    created: ({ createdAt }) => createdAt,
    expires: ({ expiresAt }) => expiresAt,
    metadata: (blob) => JSON.stringify(metadataOf(blob)),
  });
}

function formatBlob(blob: BlobInfo): string {
  return formatDetails({
    Id: blob.id,
    Filename: filenameOf(blob),
    Type: blob.contentType,
    Size: formatBytes(blob.size),
    'SHA-256': blob.sha256,
    Metadata: formatData(metadataOf(blob)),
    Task: blob.taskId,
    Created: blob.createdAt,
    Expires: blob.expiresAt,
  });
}
