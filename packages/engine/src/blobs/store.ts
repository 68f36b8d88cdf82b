import { createHash } from 'node:crypto';
import { blobsOver, countChunks, DroverError, hasLabels } from '@drover/core';
import type { BlobInfo, BlobLabels, Blobs, BlobStore } from '@drover/core';
import { openBlob, openChunk, sealBlob, sealChunk, type StoredBlob } from '../encryption/blobs.js';
import type { Engine } from '../engine.js';
import { blobChunkKey, blobPrefixes, type Prefixes } from '../layout/keys.js';
import { script } from '../scripts/script.js';
import { findTask, knowsTask } from '../tasks/find-task.js';
import { attempt } from '../tasks/task-reader.js';

const reserve = script<{ now: number; sweep: boolean }>('blobs/reserve');
const publish = script<boolean>('blobs/publish');
const find = script<{ now: number; found: [serial: string, info: string, terms: string[]][] }>('blobs/find');
const condemn = script('blobs/condemn');
const takeDue = script<{ now: number; due: [id: string, info: string | false][] }>('blobs/take-due');

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
const UPLOAD_TIME = 3_600_000;
/** How many blobs one call of a script reads. */
const STEP = 100;
const MAX_STEPS_PER_PAGE = 20;
const MAX_STEPS_PER_SWEEP = 50;
const SOONEST_LOOK = 1000;
const LATEST_LOOK = 3_600_000;

/** With `taskId`, what is put does not outlive that task. */
export function createBlobs(engine: Engine, { taskId }: { taskId?: string } = {}): Blobs {
  return blobsOver(new RedisBlobStore(engine), taskId);
}

/** Deletes blobs that have expired or outlived their task, and uploads that were abandoned. Its work is bounded. */
export function sweepBlobs(engine: Engine): Promise<void> {
  return new RedisBlobStore(engine).sweep(MAX_STEPS_PER_SWEEP);
}

/** The records are in one hash slot. Each blob's content has a hash tag of its own, so that it spreads over a cluster. */
class RedisBlobStore implements BlobStore {
  private readonly prefixes: Prefixes;

  constructor(private readonly engine: Engine) {
    this.prefixes = blobPrefixes(engine.namespace);
  }

  async reserve(id: string): Promise<number> {
    await this.engine.gate.admitAfresh();
    const { now, sweep } = await this.engine.run(reserve, this.prefixes, { id, within: UPLOAD_TIME });
    if (sweep) await this.sweep(1);
    return now;
  }

  /** Redis itself drops the chunk at `expiresAt`, whatever becomes of this process. */
  async writeChunk(id: string, index: number, chunk: Buffer, expiresAt: number): Promise<void> {
    const stored = sealChunk(this.engine.cipher, id, index, chunk);
    await this.engine.connection.send((client) => client.set(this.chunkKey(id, index), stored, 'PXAT', expiresAt));
  }

  async publish(blob: BlobInfo): Promise<void> {
    const due = nextLook(blob, blob.createdAt.getTime());
    const args = { id: blob.id, info: sealBlob(this.engine.cipher, blob), terms: termsOf(blob), due };
    if (await this.engine.run(publish, this.prefixes, args)) return;
    throw new DroverError('TIMEOUT', 'The upload of a blob took more than an hour, and was discarded.');
  }

  async readChunk(id: string, index: number): Promise<Buffer | null> {
    const { cipher, connection } = this.engine;
    const stored = await connection.send((client) => client.getBuffer(this.chunkKey(id, index)));
    if (!stored || cipher.fingerprints.length === 0) return stored;
    try {
      return openChunk(cipher, id, index, stored);
    } catch (error) {
      // Plain content can look like anything, so only the record tells it from damage.
      const [record] = (await this.engine.run(find, this.prefixes, { id })).found;
      if (record && parseBlob(record[1]).sealed) throw error;
      return record ? stored : null;
    }
  }

  async find(id: string, mustOpen = false): Promise<BlobInfo | undefined> {
    // It may be a filename, which must not reach Redis.
    if (!UUID.test(id)) return undefined;
    const { now, found } = await this.engine.run(find, this.prefixes, { id });
    const blob = found[0] && this.toBlobInfo(found[0][1], mustOpen);
    return blob && (await this.isAlive(blob, now)) ? blob : undefined;
  }

  async list(labels: BlobLabels, limit: number, cursor?: string): ReturnType<Blobs['list']> {
    const terms = termsOf(labels);
    const items: BlobInfo[] = [];
    for (let step = 0; step < MAX_STEPS_PER_PAGE && items.length < limit; step++) {
      const count = step === 0 ? Math.min(limit + 1, STEP) : STEP;
      const { now, found } = await this.engine.run(find, this.prefixes, { terms, before: cursor, count });
      const candidates = found.map(async ([serial, info, itsTerms]) => {
        const blob = this.toBlobInfo(info);
        // Or a filename would lead past the newest blob to an older one.
        const matches = blob.encrypted ? terms.every((term) => itsTerms.includes(term)) : hasLabels(blob, labels);
        return { serial, blob, isWanted: matches && (await this.isAlive(blob, now)) };
      });
      for (const { serial, blob, isWanted } of await Promise.all(candidates)) {
        if (isWanted && items.length === limit) return { items, cursor };
        if (isWanted) items.push(blob);
        cursor = serial;
      }
      if (found.length < count) return { items };
    }
    return { items, cursor };
  }

  async remove(id: string, size?: number): Promise<void> {
    await this.engine.run(condemn, this.prefixes, { ids: [id] });
    await this.deleteContent(id, size);
    await this.takeDue(0, [id]);
  }

  async sweep(maxSteps: number): Promise<void> {
    let { now, due } = await this.takeDue(STEP);
    for (let step = 1; due.length > 0; step++) {
      const alive = await Promise.all(due.map(async ({ blob }) => blob !== undefined && this.isAlive(blob, now)));
      const dead = due.filter((_, index) => !alive[index]);
      const ids = dead.map(({ id }) => id);
      await this.engine.run(condemn, this.prefixes, { ids });
      for (const { id, blob } of dead) await this.deleteContent(id, blob?.size);
      const later = due.flatMap(({ id, blob }, index) => (blob && alive[index] ? [nextLook(blob, now), id] : []));
      ({ now, due } = await this.takeDue(step < maxSteps && due.length === STEP ? STEP : 0, ids, later));
    }
  }

  private async takeDue(count: number, deleted: string[] = [], later: (number | string)[] = []) {
    const { now, due } = await this.engine.errands.run(takeDue, this.prefixes, { count, deleted, later });
    return { now, due: due.map(([id, info]) => ({ id, blob: info ? this.toBlobInfo(info) : undefined })) };
  }

  /** A blob is gone from the moment that it expires or its task is removed, whenever the sweep comes to it. */
  private async isAlive({ expiresAt, taskId }: BlobInfo, now: number): Promise<boolean> {
    if (expiresAt.getTime() <= now) return false;
    if (taskId === undefined) return true;
    const address = await findTask(this.engine, taskId);
    return address !== undefined && knowsTask(this.engine, address);
  }

  private async deleteContent(id: string, size?: number): Promise<void> {
    const keys = Array.from({ length: countChunks(size) }, (_, index) => this.chunkKey(id, index));
    // One key a command: a cluster refuses several while their slot migrates, if some do not exist.
    await this.engine.connection.send((client) => Promise.all(keys.map((key) => client.unlink(key))));
  }

  private toBlobInfo(json: string, mustOpen = false): BlobInfo {
    const stored = parseBlob(json);
    const open = () => openBlob(this.engine.cipher, stored);
    const { sealed, createdAt, expiresAt, ...blob } = mustOpen ? open() : (attempt(open) ?? stored);
    return {
      ...blob,
      createdAt: new Date(createdAt),
      expiresAt: new Date(expiresAt),
      ...(sealed && { encrypted: true }),
      ...(sealed && !this.engine.cipher.lacksSecretFor(sealed) && { damaged: true }),
    };
  }

  private chunkKey(id: string, index: number): string {
    return blobChunkKey(this.engine.namespace, id, index);
  }
}

/** Nothing says when a task is removed, so its blobs are looked at now and then, less often as they age. */
function nextLook({ taskId, createdAt, expiresAt }: BlobInfo, now: number): number {
  const rest = Math.min(Math.max(Math.round((now - createdAt.getTime()) / 4), SOONEST_LOOK), LATEST_LOOK);
  return Math.min(expiresAt.getTime(), taskId === undefined ? Infinity : now + rest);
}

/** One term of the index for each label. The first is shared by all blobs. */
function termsOf({ filename, metadata, taskId }: BlobLabels): string[] {
  const labels = [
    ['all'],
    ...(filename === undefined ? [] : [['filename', filename]]),
    ...(taskId === undefined ? [] : [['task', taskId]]),
    ...Object.entries(metadata).map(([name, value]) => ['metadata', name, String(value)]),
  ];
  return labels.map((label) => createHash('sha256').update(JSON.stringify(label)).digest('hex').slice(0, 16));
}

function parseBlob(json: string): StoredBlob {
  return JSON.parse(json) as StoredBlob;
}
