import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { toMillis } from '../data/duration.js';
import { DroverError } from '../errors/drover-error.js';
import { checkInteger, checkKey, checkName, checkOptions, invalid } from '../errors/validate.js';
import type { BlobContent, BlobInfo, BlobMetadata, BlobOptions, BlobQuery, Blobs, BlobStore } from './blobs.js';
import { readContent, toPieces, writeContent } from './content.js';
import { hasLabels, toLabels } from './labels.js';

const STORE = Symbol.for('drovermq.blobStore');

/** Every `Blobs`. With `taskId`, what is put belongs to that task. */
export function blobsOver(store: BlobStore, taskId?: string): Blobs {
  async function put(content: BlobContent, options: BlobOptions = {}): Promise<string> {
    if (!(content instanceof Readable)) return upload(content, options);
    // A stream that fails before it is read would otherwise end the process. Reading it throws the same error.
    content.on('error', () => {});
    try {
      return await upload(content, options);
    } catch (error) {
      // One that was never read would keep its file open.
      content.destroy();
      throw error;
    }
  }

  async function upload(content: BlobContent, options: BlobOptions): Promise<string> {
    checkOptions(options, ['filename', 'metadata', 'contentType', 'expiresIn'], 'the options of blobs.put');
    const labels = toLabels({ ...options, taskId });
    const contentType = options.contentType === undefined ? undefined : checkName(options.contentType, 'contentType');
    const lifetime = toMillis(options.expiresIn ?? '14d', 'expiresIn', 1);
    const pieces = toPieces(content);

    const id = randomUUID();
    const now = await store.reserve(id);
    try {
      const written = await writeContent(store, id, pieces, now + lifetime);
      const times = { createdAt: new Date(now), expiresAt: new Date(now + lifetime) };
      await store.publish({ id, ...labels, contentType, ...written, ...times });
      return id;
    } catch (error) {
      // If Redis is away, the sweep does this later.
      await store.remove(id).catch(() => {});
      throw error;
    }
  }

  async function list(query: BlobQuery = {}): ReturnType<Blobs['list']> {
    checkOptions(query, ['filename', 'metadata', 'taskId', 'cursor', 'limit'], 'the query of blobs.list');
    const { limit, cursor } = query;
    if (cursor !== undefined && !/^\d{16}$/.test(cursor)) throw invalid('cursor', 'one that list returned', cursor);
    return store.list(toLabels(query), checkInteger(limit ?? 50, 'limit', 1, 1000), cursor);
  }

  async function info(idOrFilename: string, metadata?: BlobMetadata): Promise<BlobInfo | undefined> {
    const blob = await store.find(checkKey(idOrFilename, 'The id or filename'));
    if (blob) return hasLabels(blob, toLabels({ metadata })) || blob.encrypted ? blob : undefined;
    for (let cursor: string | undefined; ;) {
      const page = await list({ filename: idOrFilename, metadata, cursor, limit: 1 });
      if (page.items[0] || !(cursor = page.cursor)) return page.items[0];
    }
  }

  async function stream(idOrFilename: string, metadata?: BlobMetadata): Promise<Readable> {
    const found = await info(idOrFilename, metadata);
    const blob = found?.encrypted ? await store.find(found.id, true) : found;
    if (blob) return Readable.from(readContent(store, blob), { objectMode: false });
    throw new DroverError('NOT_FOUND', `There is no blob "${idOrFilename}"${metadata ? ' with that metadata' : ''}.`);
  }

  async function get(idOrFilename: string, metadata?: BlobMetadata): Promise<Buffer> {
    return Buffer.concat(await (await stream(idOrFilename, metadata)).toArray());
  }

  const blobs: Blobs = {
    put,
    get,
    text: async (idOrFilename, metadata) => (await get(idOrFilename, metadata)).toString(),
    stream,
    info,
    list,
    async delete(id) {
      const blob = await store.find(checkKey(id, 'The id'));
      if (blob) await store.remove(id, blob.size);
      return blob !== undefined;
    },
  };
  return Object.assign(blobs, { [STORE]: () => store });
}

/** For a pool, whose processes have checked their own calls. */
export function storeOf(blobs: Blobs): BlobStore {
  return (Reflect.get(blobs, STORE) as () => BlobStore)();
}
