import { createHash, randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { toClientSettings } from '@drover/redis';
import { Engine } from '@drover/engine';
import { sweepBlobs } from '@drover/engine/blobs';
import { defineTask } from 'drovermq';
import { expect, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { idsOf, openFleet } from './fleet.js';

const redis = useRedis();
const MIB = 1024 * 1024;
const blobKeys = async () => (await redis.keys()).filter((key) => key.includes(':blob'));
const chunkKeys = async () => (await redis.keys()).filter((key) => key.includes(':blob:'));

/** What every worker does now and then. */
async function sweep() {
  const engine = new Engine(toClientSettings(redis.options));
  await sweepBlobs(engine).finally(() => engine.close());
}

test('bytes, text, streams and empty content come back as they went in', async () => {
  const { blobs } = openFleet(redis.options).admin;
  for (const size of [0, 1, MIB / 4, MIB + 1]) {
    const bytes = randomBytes(size);
    const pieces = Readable.from([bytes.subarray(0, 7), bytes.subarray(7, 300_000), bytes.subarray(300_000)]);
    for (const id of [await blobs.put(bytes), await blobs.put(pieces)]) {
      expect((await blobs.get(id)).equals(bytes)).toBe(true);
      expect((await buffer(await blobs.stream(id))).equals(bytes)).toBe(true);
      expect(await blobs.info(id)).toMatchObject({ size, sha256: createHash('sha256').update(bytes).digest('hex') });
      expect([await blobs.delete(id), await blobs.delete(id)]).toEqual([true, false]);
    }
  }
  expect(await blobKeys()).toEqual([]);
  const text = '🐑 får '.repeat(100_000);
  expect(await blobs.text(await blobs.put(text))).toBe(text);
});

test('a filename finds the newest blob whose metadata fits', async () => {
  const { blobs } = openFleet(redis.options).admin;
  const ids = [];
  for (const [n, user] of [1, 2, 1, 3].entries()) {
    ids.push(await blobs.put(`report ${n}`, { filename: 'a{b}*.csv', metadata: { user, kind: 'sales' } }));
  }
  await blobs.put('other', { filename: 'other.csv', metadata: { user: 1 } });

  expect(await blobs.text('a{b}*.csv')).toBe('report 3');
  expect(await blobs.text('a{b}*.csv', { user: 1, kind: 'sales' })).toBe('report 2');
  await expect(blobs.get('a{b}*.csv', { user: 4 })).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect(await blobs.info(ids[0]!, { user: 2 })).toBeUndefined();
  expect((await blobs.list({ metadata: { user: 1 } })).items).toHaveLength(3);

  const first = await blobs.list({ filename: 'a{b}*.csv', limit: 3 });
  const second = await blobs.list({ filename: 'a{b}*.csv', limit: 3, cursor: first.cursor });
  expect(idsOf([...first.items, ...second.items])).toEqual(ids.reverse());
  expect(second.cursor).toBeUndefined();
});

test('an upload that fails, or is too large, is never seen and leaves nothing', async () => {
  const { blobs } = openFleet(redis.options).admin;
  async function* broken() {
    yield randomBytes(MIB);
    expect(await blobs.list()).toEqual({ items: [] });
    throw new Error('disk error');
  }
  async function* endless() {
    for (;;) yield Buffer.alloc(8 * MIB);
  }
  await expect(blobs.put(broken())).rejects.toThrow('disk error');
  await expect(blobs.put(endless())).rejects.toMatchObject({ code: 'TOO_LARGE' });
  await expect(blobs.put(Buffer.alloc(64 * MIB + 1))).rejects.toMatchObject({ code: 'TOO_LARGE' });
  for (const bad of [42, Readable.from([{}])]) await expect(blobs.put(bad as never)).rejects.toThrow(/must be/);
  await expect(blobs.put('', { metadata: { nested: {} as never } })).rejects.toThrow(/metadata.nested/);
  expect(await blobKeys()).toEqual([]);
});

test('a stream that is refused before it is read is closed', async () => {
  const stream = Readable.from(['content']);
  await expect(openFleet(redis.options).admin.blobs.put(stream, { expiresIn: '5' })).rejects.toThrow(/expiresIn/);
  expect(stream.destroyed).toBe(true);
});

test('the sweep removes an upload that was abandoned, which then cannot finish', async () => {
  const { admin } = openFleet(redis.options);
  async function* stalled() {
    yield randomBytes(MIB);
    const [due] = (await blobKeys()).filter((key) => key.endsWith(':due'));
    await redis.client.zadd(due!, 0, (await redis.client.zrange(due!, '0', '0'))[0]!);
    await sweep();
    expect(await blobKeys()).toEqual([]);
    yield 'the rest';
  }
  await expect(admin.blobs.put(stalled())).rejects.toMatchObject({ code: 'TIMEOUT' });
  expect(await blobKeys()).toEqual([]);
});

test('damaged or missing content is an error, and its end is withheld', async () => {
  const { blobs } = openFleet(redis.options).admin;
  const id = await blobs.put(Buffer.alloc(MIB));
  const [chunk] = await chunkKeys();
  await redis.client.setrange(chunk!, 5, 'x');
  let received = 0;
  await expect((await blobs.stream(id)).forEach((piece) => void (received += piece.length))).rejects.toThrow(
    /checksum/,
  );
  expect(received).toBeLessThan(MIB);
  await redis.client.del(chunk!);
  await expect(blobs.get(id)).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('a blob expires, and the sweep forgets it', async () => {
  const { admin } = openFleet(redis.options);
  const id = await admin.blobs.put('brief', { filename: 'brief', expiresIn: '200ms' });
  await expect.poll(() => admin.blobs.info(id)).toBeUndefined();
  await expect.poll(chunkKeys).toEqual([]);
  await sweep();
  expect(await blobKeys()).toEqual([]);
});

test("a task's blobs go when the task does", async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const copy = defineTask({
    name: 'copy',
    run: async (source: string, ctx) => ctx.blobs.put(await ctx.blobs.stream(source)),
  });
  await work({ tasks: [copy] });
  const source = await admin.blobs.put('content');
  const taskId = await producer.enqueue(copy, source);
  const blobId = await producer.result(taskId);
  expect((await admin.blobs.list({ taskId })).items).toMatchObject([{ id: blobId, taskId }]);

  await admin.tasks.delete(taskId);
  expect(idsOf((await admin.blobs.list()).items)).toEqual([source]);
  await expect.poll(chunkKeys).toEqual([expect.stringContaining(source)]);
});
