import { createHash, randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { DroverError, isBytes, toMillis, type BlobInfo, type BlobMetadata, type Blobs } from '@drover/core';

/** Blobs for a test without Redis. They do not expire. */
export function createMemoryBlobs(): Blobs {
  const stored = new Map<string, { info: BlobInfo; content: Buffer }>();
  const newestFirst = (metadata: BlobMetadata = {}) =>
    [...stored.values()].reverse().filter(({ info }) => hasMetadata(info, metadata));
  const find = (name: string, metadata?: BlobMetadata) =>
    stored.get(name) ?? newestFirst(metadata).find(({ info }) => info.filename === name);

  async function get(name: string, metadata?: BlobMetadata): Promise<Buffer> {
    const blob = find(name, metadata);
    if (!blob) throw new DroverError('NOT_FOUND', `There is no blob with the id or filename "${name}".`);
    return Buffer.from(blob.content);
  }

  return {
    async put(source, { filename, metadata = {}, contentType, expiresIn = '14d' } = {}) {
      const content = await buffer(Readable.from(isBytes(source) ? [source] : source));
      const info = {
        id: randomUUID(),
        filename,
        metadata,
        contentType,
        size: content.length,
        sha256: createHash('sha256').update(content).digest('hex'),
        createdAt: new Date(),
        expiresAt: new Date(Date.now() + toMillis(expiresIn, 'expiresIn')),
      };
      stored.set(info.id, { info, content });
      return info.id;
    },
    get,
    text: async (name, metadata) => (await get(name, metadata)).toString(),
    stream: async (name, metadata) => Readable.from(await get(name, metadata)),
    info: async (name, metadata) => find(name, metadata)?.info,
    list: async ({ filename, metadata } = {}) => ({
      items: newestFirst(metadata)
        .map(({ info }) => info)
        .filter((info) => filename === undefined || info.filename === filename),
    }),
    delete: async (id) => stored.delete(id),
  };
}

/** Compared as text, as it is in Redis. */
function hasMetadata({ metadata }: BlobInfo, wanted: BlobMetadata): boolean {
  return Object.entries(wanted).every(
    ([name, value]) => Object.hasOwn(metadata, name) && String(metadata[name]) === String(value),
  );
}
