import { affinityOf, DroverError, hasCode, isPinnedId } from '@drover/core';
import type { QueueRef, TaskRecord } from '@drover/core';
import type { RedisClient } from '@drover/redis';
import { sealTask } from '../encryption/tasks.js';
import type { Engine } from '../engine.js';
import { toStoreArguments, type NewTask } from '../enqueue/new-task.js';
import { refusalIn } from '../enqueue/refusal.js';
import { requiredShard } from '../enqueue/routing.js';
import type { Shard, StoredQueue } from '../layout/shards.js';
import { bytesIn, countThatFit } from '../scripts/call-size.js';
import { pairs, script } from '../scripts/script.js';
import type { Reading } from './outbox-memory.js';
import { beforeAnyQueue } from './places.js';

export type RecordOutcome =
  /** `task` is the record's own id, or that of the task which absorbed it. Only the first send `isNew`. */
  | { status: 'sent'; task: string; isNew: boolean }
  | { status: 'refused' | 'later'; error: unknown }
  | { status: 'stale' };

/** A record on its way. The writer sets its `outcome`. */
export interface Delivery {
  readonly record: TaskRecord;
  /** Milliseconds since its row was inserted. */
  readonly age: number;
  outcome?: RecordOutcome;
}

type Added = { answers: (number | string)[]; dropped: number[]; fresh?: boolean };
/** A text is `NEEDS_SECRET`. */
type AddReply = Added | { mark: number } | string;

const add = script<AddReply>('prepared/add');
const readEarly = script<[forestalled: string[], awaited: string[]]>('prepared/read-early');
const MAX_BATCH_TASKS = 500;
/** What a task takes in a call beside its fields. */
const BYTES_PER_TASK = 256;

/** Writes prepared tasks, each once. In a shard they keep their order: none is written after one that has to wait. */
export class RecordWriter {
  constructor(
    private readonly engine: Engine,
    private readonly replicas: number,
  ) {}

  /** The records are all of one queue, and have different ids. With `reading` they are remembered for its outbox. */
  async write(deliveries: Delivery[], reading?: Reading): Promise<void> {
    try {
      const routed = await this.route(deliveries);
      if (routed.size === 0) return;
      await this.admit(deliveries);
      // Only now that the queue exists can nothing more be added there.
      const awaited = await this.applyEarlyCalls(deliveries);
      await Promise.all(Array.from(routed, ([shard, line]) => this.writeLine(shard, line, awaited, reading)));
    } catch (error) {
      settleRest(deliveries, { status: 'later', error });
    }
  }

  private async route(deliveries: Delivery[]): Promise<Map<Shard, Delivery[]>> {
    const queues = new Map<QueueRef, StoredQueue | DroverError>();
    // A definition first, since it may move a queue that has only been named.
    const refs = new Set(deliveries.map(({ record }) => record.queue));
    for (const ref of [...refs].sort((a, b) => Number(typeof a === 'string') - Number(typeof b === 'string'))) {
      queues.set(ref, await this.resolve(ref));
    }
    const routed = new Map<Shard, Delivery[]>();
    for (const delivery of deliveries) {
      try {
        const queue = queues.get(delivery.record.queue) as StoredQueue | DroverError;
        if (queue instanceof DroverError) throw queue;
        const shard = shardOfRecord(queue, delivery.record);
        if (!routed.get(shard)?.push(delivery)) routed.set(shard, [delivery]);
      } catch (error) {
        delivery.outcome = { status: 'refused', error };
      }
    }
    return routed;
  }

  /** Resolves with an error that is the definition's fault, and rejects with any other. */
  private async resolve(ref: QueueRef): Promise<StoredQueue | DroverError> {
    try {
      return await this.engine.queues.resolve(ref);
    } catch (error) {
      if (!hasCode(error, 'INCOMPATIBLE', 'INVALID_ARGUMENT')) throw error;
      await this.engine.queues.checkCompatibility();
      return this.engine.queues.resolve(ref).catch((again: unknown) => {
        if (hasCode(again, error.code)) return again;
        throw again;
      });
    }
  }

  /** Holds back the first record that this client may not write, and all after it. */
  private async admit(deliveries: Delivery[]): Promise<void> {
    const { gate } = this.engine;
    for (const [index, { record, outcome }] of deliveries.entries()) {
      if (outcome || gate.admitsAtOnce(record.task.isSealed)) continue;
      try {
        await gate.admit(record.task.isSealed);
      } catch (error) {
        return settleRest(deliveries.slice(index), { status: 'later', error });
      }
    }
  }

  /** Drops the records that were dequeued before their queue existed, and returns by id who has waited since then. */
  private async applyEarlyCalls(deliveries: Delivery[]): Promise<Map<string, string>> {
    const awaited = new Map<string, string>();
    for (let start = 0; start < deliveries.length; start += 4 * MAX_BATCH_TASKS) {
      const page = deliveries.slice(start, start + 4 * MAX_BATCH_TASKS);
      const ids = page.map(({ record }) => record.id);
      const args = { ids: ids.join(''), minutes: [...new Set(ids.map((id) => id.slice(9, 16)))] };
      const [forestalled, waiters] = await this.engine.run(readEarly, beforeAnyQueue(this.engine), args);
      for (const id of forestalled) {
        (page[ids.indexOf(id)] as Delivery).outcome ??= { status: 'sent', task: id, isNew: false };
      }
      for (const [id, clients] of pairs(waiters)) awaited.set(id, clients);
    }
    return awaited;
  }

  private async writeLine(shard: Shard, all: Delivery[], awaited: Map<string, string>, reading?: Reading) {
    const { cipher, gate } = this.engine;
    const line = all.filter(({ outcome }) => !outcome);
    for (const { record } of line) record.task = sealTask(cipher, record.task);
    for (let start = 0; start < line.length;) {
      const batch = line.slice(start, start + MAX_BATCH_TASKS);
      batch.length = countThatFit(batch, MAX_BATCH_TASKS, ({ record }) => bytesIn(record.task) + BYTES_PER_TASK);
      start += batch.length;
      try {
        const mayEnter = gate.hasSecret || batch.every(({ record }) => record.task.isSealed);
        const reply = await this.send(shard, toCall(batch, awaited, { ...reading?.termsFor(shard), mayEnter }));
        if (typeof reply === 'string') throw gate.onRefused();
        if ('mark' in reply) {
          reading?.noteMark(shard, reply.mark);
          return settleRest(line, { status: 'stale' });
        }
        settleBatch(batch, reply);
        // The queue had no keys: Redis may have lost its registry too, or an operator deleted the queue.
        if (reply.fresh) await this.engine.queues.register(shard.queue, 1000).catch(() => {});
      } catch (error) {
        // A call that is too large has one task.
        if (!hasCode(error, 'TOO_LARGE')) return settleRest(line, { status: 'later', error });
        settleRest(batch, { status: 'refused', error });
      }
    }
  }

  private send(shard: Shard, call: unknown[]): Promise<AddReply> {
    const { connection } = this.engine;
    return connection.send((client) =>
      this.replicas === 0 ? add.run(client, shard, call) : this.addWithReplicas(client, shard, call),
    );
  }

  private async addWithReplicas(client: RedisClient, shard: Shard, call: unknown[]): Promise<AddReply> {
    const patience = Math.ceil(Math.min(2000, this.engine.connection.timeout * 0.8));
    const [reply, copies] = await add.runAndWait(client, shard, call, this.replicas, patience);
    if (copies >= this.replicas) return reply;
    const message = `The tasks reached the primary but only ${copies} of ${this.replicas} replicas, so a failover could lose them. Send their records again.`;
    throw new DroverError('OUTCOME_UNKNOWN', message);
  }
}

/** Always the same shard, so that a record which is sent again meets its first copy. */
function shardOfRecord(queue: StoredQueue, { id, task }: TaskRecord): Shard {
  const { shards } = queue;
  if (shards.length === 1 && id.startsWith('00', 26)) return shards[0];
  const routed: NewTask = { ...task, id };
  const required = requiredShard(queue, routed) as Shard;
  if (routed.mayMove) (task as NewTask).mayMove = true;
  const isFree = !isPinnedId(id) && !task.id && affinityOf(task.debounce, task.key, task.unique?.key) === undefined;
  return isFree ? (shards[Number.parseInt(id.slice(0, 6), 16) % shards.length] as Shard) : required;
}

/** The arguments of lua/add.lua. */
function toCall(batch: Delivery[], awaited: Map<string, string>, terms: object): unknown[] {
  const ids = batch.map(({ record }) => record.id);
  const noEvents = batch.some(({ record: { queue } }) => typeof queue !== 'string' && !queue.bullmqEvents);
  const call: unknown[] = [
    { ...terms, ids, noEvents, awaited: awaited.size > 0 ? Object.fromEntries(awaited) : undefined },
  ];
  for (const { record, age } of batch) {
    const [name, data, options, priority, extra] = toStoreArguments(record.task);
    call.push(name, data, options, priority, extra && age > 0 ? { ...extra, age } : extra);
  }
  return call;
}

function settleBatch(batch: Delivery[], reply: Added): void {
  const answers = new Map(pairs<number, string>(reply.answers));
  const dropped = new Set(reply.dropped);
  batch.forEach((delivery, index) => {
    const { id, queue, task } = delivery.record;
    const answer = answers.get(index) ?? id;
    const error = refusalIn(answer, queue, task);
    delivery.outcome = error
      ? { status: 'refused', error }
      : { status: 'sent', task: answer, isNew: !dropped.has(index) };
  });
}

function settleRest(deliveries: Delivery[], outcome: RecordOutcome): void {
  for (const delivery of deliveries) delivery.outcome ??= outcome;
}
