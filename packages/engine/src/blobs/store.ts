import type { BlobInfo } from '@drover/core';
import type { Engine } from '../engine.js';
import { blobPrefixes, type Prefixes } from '../layout/keys.js';
import { script } from '../scripts/script.js';
import { findTask, knowsTask } from '../tasks/find-task.js';
import { termsOf } from './labels.js';

const reserve = script<{ now: number; sweep: boolean }>('blobs/reserve');
const publish = script<boolean>('blobs/publish');
const find = script<{ now: number; found: [serial: string, info: string][] }>('blobs/find');
const condemn = script('blobs/condemn');
const takeDue = script<{ now: number; due: [id: string, info: string | false][] }>('blobs/take-due');

/** The blobs' records. Each method is one script of lua/, which has its contract. */
export class BlobCatalog {
  private readonly prefixes: Prefixes;

  constructor(private readonly engine: Engine) {
    this.prefixes = blobPrefixes(engine.namespace);
  }

  reserve(id: string, within: number): Promise<{ now: number; sweep: boolean }> {
    return this.engine.run(reserve, this.prefixes, { id, within });
  }

  publish(blob: BlobInfo, due: number): Promise<boolean> {
    const args = { id: blob.id, info: JSON.stringify(blob), terms: termsOf(blob), due };
    return this.engine.run(publish, this.prefixes, args);
  }

  async find(query: { ids: string[] } | { terms: string[]; before?: string; count: number }) {
    const { now, found } = await this.engine.run(find, this.prefixes, query);
    return { now, found: found.map(([serial, info]) => ({ serial, blob: toBlobInfo(info) })) };
  }

  async condemn(ids: string[]): Promise<void> {
    await this.engine.run(condemn, this.prefixes, { ids });
  }

  async takeDue(count: number, deleted: string[] = [], later: [time: number, id: string][] = []) {
    const { now, due } = await this.engine.run(takeDue, this.prefixes, { count, deleted, later: later.flat() });
    return { now, due: due.map(([id, info]) => ({ id, blob: info ? toBlobInfo(info) : undefined })) };
  }

  /** A blob is gone from the moment that it expires or its task is removed, whenever the sweep comes to it. */
  async isAlive({ expiresAt, taskId }: BlobInfo, now: number): Promise<boolean> {
    if (expiresAt.getTime() <= now) return false;
    if (taskId === undefined) return true;
    const address = await findTask(this.engine, taskId);
    return address !== undefined && knowsTask(this.engine, address);
  }
}

function toBlobInfo(json: string): BlobInfo {
  const blob = JSON.parse(json) as BlobInfo;
  return { ...blob, createdAt: new Date(blob.createdAt), expiresAt: new Date(blob.expiresAt) };
}
