import { digestOf, DroverError, hasCode, isPreparedId } from '@drover/core';
import type { RedisClient } from '@drover/redis';
import { sealTask } from '../encryption/tasks.js';
import type { Engine } from '../engine.js';
import { toStoreArguments } from '../enqueue/new-task.js';
import { refusalIn } from '../enqueue/refusal.js';
import type { Shard } from '../layout/shards.js';
import { bytesIn, countThatFit } from '../scripts/call-size.js';
import { pairs, script } from '../scripts/script.js';
import { settleRest, type Delivery, type RecordOutcome } from './delivery.js';
import type { Reading } from './outbox-memory.js';

export interface LineTerms {
  /** A task counts as sent only once this many replicas have it. */
  replicas: number;
  /** With it, the ids are remembered for its outbox. */
  reading?: Reading;
}

type Added = { answers: (number | string)[]; dropped: number[]; fresh?: boolean };
/** A text is `NEEDS_SECRET`, and false says that the batch before it is not known to be written. */
type AddReply = Added | { mark: number } | string | false;

interface Batch {
  deliveries: Delivery[];
  awaited: Record<string, string> | undefined;
  number: number;
}

/** What keeps a batch, and so those behind it, from being written. */
type Obstacle = RecordOutcome | undefined;

const add = script<AddReply>('prepared/add');
/** What a task takes in a call beside its fields. */
const BYTES_PER_TASK = 256;
let batchesMade = 0;

/** A shipment's batches for one shard. None waits for the answer to the last, yet none is written unless that was. */
export class ShardLine {
  private last: { number: number; obstacle: Promise<Obstacle> } | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly shard: Shard,
    private readonly terms: LineTerms,
  ) {}

  add(all: Delivery[], awaited: Batch['awaited']): void {
    for (const { record } of all) record.task = sealTask(this.engine.cipher, record.task);
    while (all.length > 0) {
      const count = countThatFit(all, all.length, ({ record }) => bytesIn(record.task) + BYTES_PER_TASK);
      const batch = { deliveries: all.splice(0, count), awaited, number: ++batchesMade };
      this.last = { number: batch.number, obstacle: this.write(batch, this.last) };
    }
  }

  async idle(): Promise<void> {
    await this.last?.obstacle;
  }

  private async write(batch: Batch, previous: ShardLine['last']): Promise<Obstacle> {
    const { deliveries } = batch;
    try {
      let reply = await this.send(batch, previous?.number);
      const obstacle = await previous?.obstacle;
      if (reply === false && obstacle) return settleRest(deliveries, obstacle);
      if (reply === false) reply = await this.send(batch);
      return await this.settle(deliveries, reply as Exclude<AddReply, false>);
    } catch (error) {
      const obstacle = await previous?.obstacle;
      // A call that is too large has one task.
      if (!hasCode(error, 'TOO_LARGE')) return settleRest(deliveries, { status: 'later', error });
      settleRest(deliveries, { status: 'refused', error });
      return obstacle;
    }
  }

  private async settle(deliveries: Delivery[], reply: Exclude<AddReply, false>): Promise<Obstacle> {
    if (typeof reply === 'string') throw this.engine.gate.onRefused();
    if ('mark' in reply) {
      this.terms.reading?.noteMark(this.shard, reply.mark);
      return settleRest(deliveries, { status: 'stale' });
    }
    const [answers, dropped] = [new Map(pairs<number, string>(reply.answers)), new Set(reply.dropped)];
    deliveries.forEach((delivery, index) => {
      const { id, queue, task } = delivery.record;
      const answer = answers.get(index) ?? id;
      const error = refusalIn(answer, queue, task);
      delivery.outcome = error
        ? { status: 'refused', error }
        : { status: 'sent', task: answer, isNew: !dropped.has(index) };
    });
    // The queue had no keys: Redis may have lost its registry too, or an operator deleted the queue.
    if (reply.fresh) await this.engine.queues.register(this.shard.queue, 1000).catch(() => {});
    return undefined;
  }

  private send(batch: Batch, after?: number): Promise<AddReply> {
    const call = this.toCall(batch, after);
    return this.engine.connection.send((client) =>
      this.terms.replicas === 0 ? add.run(client, this.shard, call) : this.addWithReplicas(client, call),
    );
  }

  private async addWithReplicas(client: RedisClient, call: unknown[]): Promise<AddReply> {
    const { replicas } = this.terms;
    const patience = Math.ceil(Math.min(2000, this.engine.connection.timeout * 0.8));
    const [reply, copies] = await add.runAndWait(client, this.shard, call, replicas, patience);
    if (copies >= replicas) return reply;
    const message = `The tasks reached the primary but only ${copies} of ${replicas} replicas, so a failover could lose them. Send their records again.`;
    throw new DroverError('OUTCOME_UNKNOWN', message);
  }

  /** The arguments of lua/add.lua. */
  private toCall({ deliveries, awaited, number }: Batch, after: number | undefined): unknown[] {
    const records = deliveries.map(({ record }) => record);
    const call: unknown[] = [
      {
        ...this.terms.reading?.termsFor(this.shard),
        ids: records.map(({ id }) => id),
        digests: records.map(({ id, task }) => (!task.id || isPreparedId(id)) && digestOf(id)),
        awaited,
        client: this.engine.id,
        number: String(number),
        after: after?.toString(),
        noEvents: records.some(({ queue }) => typeof queue !== 'string' && !queue.bullmqEvents),
        mayEnter: this.engine.gate.hasSecret || records.every(({ task }) => task.isSealed),
      },
    ];
    for (const { record, age } of deliveries) {
      const [name, data, options, priority, extra] = toStoreArguments(record.task);
      call.push(name, data, options, priority, extra && age > 0 ? { ...extra, age } : extra);
    }
    return call;
  }
}
