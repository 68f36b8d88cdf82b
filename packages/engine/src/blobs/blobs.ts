import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { checkInteger, checkKey, checkName, checkOptions, DroverError, invalid, toMillis } from '@drover/core';
import type { BlobContent, BlobInfo, BlobMetadata, BlobOptions, BlobQuery, Blobs } from '@drover/core';
import type { Engine } from '../engine.js';
import { BlobCatalog } from './store.js';
import { deleteContent, readContent, toPieces, writeContent } from './content.js';
import { hasLabels, termsOf, toLabels } from './labels.js';
import { nextLook, sweepBlobs } from './sweep.js';

const UPLOAD_TIME = 3_600_000;
const STEP = 100;
const MAX_STEPS_PER_PAGE = 20;

/** With `taskId`, what is put does not outlive that task. */
export function createBlobs(engine: Engine, { taskId }: { taskId?: string } = {}): Blobs {
  const catalog = new BlobCatalog(engine);

  async function put(content: BlobContent, options: BlobOptions = {}): Promise<string> {
    if (!(content instanceof Readable)) return store(content, options);
    // A stream that fails before it is read would otherwise end the process. Reading it throws the same error.
    content.on('error', () => {});
    try {
      return await store(content, options);
    } catch (error) {
      // One that was never read would keep its file open.
      content.destroy();
      throw error;
    }
  }

  async function store(content: BlobContent, options: BlobOptions): Promise<string> {
    checkOptions(options, ['filename', 'metadata', 'contentType', 'expiresIn'], 'the options of blobs.put');
    const labels = toLabels({ ...options, taskId });
    const contentType = options.contentType === undefined ? undefined : checkName(options.contentType, 'contentType');
    const lifetime = toMillis(options.expiresIn ?? '14d', 'expiresIn', 1);
    const pieces = toPieces(content);

    await engine.checkServer();
    const id = randomUUID();
    const { now, sweep } = await catalog.reserve(id, UPLOAD_TIME);
    try {
      const written = await writeContent(engine, id, pieces, now + lifetime);
      if (sweep) await sweepBlobs(engine, 1);
      const times = { createdAt: new Date(now), expiresAt: new Date(now + lifetime) };
      const blob = { id, ...labels, contentType, ...written, ...times };
      if (await catalog.publish(blob, nextLook(blob, now))) return id;
      throw new DroverError('TIMEOUT', 'The upload of a blob took more than an hour, and was discarded.');
    } catch (error) {
      // If Redis is away, the sweep does this later.
      await remove(id).catch(() => {});
      throw error;
    }
  }

  async function remove(id: string, size?: number): Promise<void> {
    await catalog.condemn([id]);
    await deleteContent(engine, id, size);
    await catalog.takeDue(0, [id]);
  }

  async function list(query: BlobQuery = {}): Promise<{ items: BlobInfo[]; cursor?: string }> {
    checkOptions(query, ['filename', 'metadata', 'taskId', 'cursor', 'limit'], 'the query of blobs.list');
    const labels = toLabels(query);
    const limit = checkInteger(query.limit ?? 50, 'limit', 1, 1000);
    let { cursor } = query;
    if (cursor !== undefined && !/^\d{16}$/.test(cursor)) throw invalid('cursor', 'one that list returned', cursor);

    const items: BlobInfo[] = [];
    for (let step = 0; step < MAX_STEPS_PER_PAGE && items.length < limit; step++) {
      const count = step === 0 ? Math.min(limit + 1, STEP) : STEP;
      const { now, found } = await catalog.find({ terms: termsOf(labels), before: cursor, count });
      const wanted = await Promise.all(
        found.map(async ({ blob }) => hasLabels(blob, labels) && catalog.isAlive(blob, now)),
      );
      for (const [index, { serial, blob }] of found.entries()) {
        if (wanted[index] && items.length === limit) return { items, cursor };
        if (wanted[index]) items.push(blob);
        cursor = serial;
      }
      if (found.length < count) return { items };
    }
    return { items, cursor };
  }

  async function byId(id: string): Promise<BlobInfo | undefined> {
    const { now, found } = await catalog.find({ ids: [id] });
    return found[0] && (await catalog.isAlive(found[0].blob, now)) ? found[0].blob : undefined;
  }

  async function info(idOrFilename: string, metadata?: BlobMetadata): Promise<BlobInfo | undefined> {
    const blob = await byId(checkKey(idOrFilename, 'The id or filename'));
    if (blob) return hasLabels(blob, toLabels({ metadata })) ? blob : undefined;
    for (let cursor: string | undefined; ;) {
      const page = await list({ filename: idOrFilename, metadata, cursor, limit: 1 });
      if (page.items[0] || !(cursor = page.cursor)) return page.items[0];
    }
  }

  async function stream(idOrFilename: string, metadata?: BlobMetadata): Promise<Readable> {
    const blob = await info(idOrFilename, metadata);
    if (blob) return Readable.from(readContent(engine, blob), { objectMode: false });
    throw new DroverError('NOT_FOUND', `There is no blob "${idOrFilename}"${metadata ? ' with that metadata' : ''}.`);
  }

  async function get(idOrFilename: string, metadata?: BlobMetadata): Promise<Buffer> {
    return Buffer.concat(await (await stream(idOrFilename, metadata)).toArray());
  }

  return {
    put,
    get,
    text: async (idOrFilename, metadata) => (await get(idOrFilename, metadata)).toString(),
    stream,
    info,
    list,
    async delete(id) {
      const blob = await byId(checkKey(id, 'The id'));
      if (blob) await remove(id, blob.size);
      return blob !== undefined;
    },
  };
}
