import { createHash, randomUUID } from 'node:crypto';
import { DroverError, invalid } from '@drover/core';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import { script } from '../scripts/script.js';
import type { TaskRow } from './task-rows.js';

const KEEP_FOR = 30 * 60_000;
const PARTS_AT_ONCE = 200;
const MARK_BYTES = 8;
const ID = /^\d{1,15}-[\da-f]{32}$/;

const select = script<boolean>('admin/select');

/**
 * The tasks that a dry run counted, kept in Redis so that any server can carry out the change. Times cannot tell them:
 * a task can come back to a state without a trace, and another client's job has that client's clock.
 */
export class Selection {
  /** Redis's time when the count began. */
  readonly countedAt: number;
  private readonly key: string;

  constructor(
    private readonly engine: Engine,
    readonly id: string,
  ) {
    if (typeof id !== 'string' || !ID.test(id)) throw invalid('selection', 'one that a dry run returned', id);
    this.countedAt = Number.parseInt(id, 10);
    this.key = redisKey(engine.fleet, 'selection', id);
  }

  /** None, for a Redis user that may not write, and so could not carry out a change either. */
  static async create(engine: Engine, countedAt: number): Promise<Selection | undefined> {
    const selection = new Selection(engine, `${countedAt}-${randomUUID().replaceAll('-', '')}`);
    return (await selection.write({ create: true, part: '' })) ? selection : undefined;
  }

  async add(rows: TaskRow[]): Promise<void> {
    if (rows.length > 0) await this.renew(Buffer.concat(rows.map(markOf)).toString('base64'));
  }

  /** Reads it, and returns the test of whether a task is in it. */
  async load(): Promise<(row: TaskRow) => boolean> {
    const pages: Buffer[] = [];
    for (let first = 0, isFull = true; isFull; first += PARTS_AT_ONCE) {
      const parts = await this.engine.connection.send((client) =>
        client.lrange(this.key, first, first + PARTS_AT_ONCE - 1),
      );
      pages.push(Buffer.concat(parts.map((part) => Buffer.from(part, 'base64'))));
      isFull = parts.length === PARTS_AT_ONCE;
    }
    // Afterwards, so that one which went while it was read does not pass for a smaller one.
    await this.renew();
    const bytes = Buffer.concat(pages);
    const marks = new BigUint64Array(bytes.length / MARK_BYTES).map((_, at) => bytes.readBigUInt64BE(at * MARK_BYTES));
    marks.sort();
    return (row) => includes(marks, markOf(row).readBigUInt64BE());
  }

  private async renew(part?: string): Promise<void> {
    if (await this.write(part === undefined ? {} : { part })) return;
    throw new DroverError('CONFLICT', 'That count has expired. Count the tasks again.');
  }

  private write(args: { create?: boolean; part?: string }): Promise<boolean> {
    const { fleet } = this.engine;
    const keys = { key: this.key, index: redisKey(fleet, 'selections'), sizes: redisKey(fleet, 'selectionSizes') };
    return this.engine.run(select, fleet, { ...args, ...keys, keepFor: KEEP_FOR });
  }
}

/** With its times, so that neither a new job under the same id nor a later end of the same task passes for it. */
function markOf({ id, enqueuedAt, finishedAt }: TaskRow): Buffer {
  const text = `${Number(enqueuedAt)} ${Number(finishedAt)} ${id}`;
  return createHash('sha256').update(text).digest().subarray(0, MARK_BYTES);
}

function includes(sorted: BigUint64Array, mark: bigint): boolean {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as bigint) < mark) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === mark;
}
