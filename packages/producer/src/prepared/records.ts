import { checkArray, DroverError, hasCode, messageOf, messagingSpan, queueName } from '@drover/core';
import { RecordReader, tracing, writeRecord } from '@drover/core';
import type { ChunkOutcome, PreparedTask, TaskRecord, TraceCarrier } from '@drover/core';
import { OutboxMemory, RecordWriter } from '@drover/engine';
import type { Delivery, Engine, Reading, RecordOutcome } from '@drover/engine';
import { sealTask } from '@drover/engine/encryption';
import type { RelayPort, RelayRow, RowOutcome } from './relay-port.js';

/** A producer's prepared tasks: it makes their records, and takes records to Redis. */
export class Records {
  private readonly writer: RecordWriter;

  constructor(
    private readonly engine: Engine,
    replicas: number,
    private readonly onAdded: (records: TaskRecord[]) => void,
  ) {
    this.writer = new RecordWriter(engine, replicas);
  }

  async toRecord(id: string, { queue, task, isByName }: PreparedTask): Promise<string> {
    const { namespace, cipher, gate } = this.engine;
    gate.refuseOffline();
    const isSealed = cipher.sealsWith && true;
    const write = (trace?: TraceCarrier) =>
      writeRecord({ id, namespace, queue, isByName, task: sealTask(cipher, { ...task, trace, isSealed }) });
    const tracer = tracing();
    if (!tracer) return write();
    return tracer.span(messagingSpan('send', queueName(queue), task.name, { 'messaging.message.id': id }), () =>
      write(tracer.carrier()),
    );
  }

  async addRecords(records: TaskRecord[]): Promise<ChunkOutcome> {
    const index = records.findIndex(({ namespace }) => namespace !== this.engine.namespace);
    if (index >= 0) return { ids: [], failure: { error: this.otherNamespace(records[index] as TaskRecord), index } };
    const deliveries: Delivery[] = records.map((record) => ({ record, age: 0 }));
    await this.deliver(deliveries);
    const chunk: ChunkOutcome = { ids: [] };
    deliveries.forEach(({ outcome }, position) => {
      if (outcome?.status === 'sent') chunk.ids.push(outcome.task);
      else chunk.failure ??= { error: (outcome as { error: unknown }).error, index: position };
    });
    return chunk;
  }

  openRelayPort(outbox: string): RelayPort {
    const memory = new OutboxMemory(this.engine, outbox);
    return {
      begin: () => {
        const reading = memory.beginReading();
        return { send: (rows) => this.relay(rows, reading) };
      },
      forget: async (ids) => memory.forget(checkArray(ids, 'ids')),
      remembered: () => memory.list(),
    };
  }

  private async relay(rows: readonly RelayRow[], reading: Reading): Promise<RowOutcome[]> {
    const reader = new RecordReader();
    /** By the tag that ends their ids, the queues that have a row which this release cannot read. */
    const heldUp = new Map<string, RowOutcome>();
    const steps = checkArray(rows, 'rows').map(({ record: text, age }): Delivery | RowOutcome => {
      try {
        const record = reader.read(text);
        if (record.namespace !== this.engine.namespace) return { status: 'later', error: this.otherNamespace(record) };
        return heldUp.get(record.id.slice(-8)) ?? { record, age: Number.isFinite(age) ? Math.floor(age) : 0 };
      } catch (error) {
        if (!hasCode(error, 'INCOMPATIBLE')) return { status: 'refused', error: toDroverError(error) };
        if (error.id) heldUp.set(error.id.slice(-8), { status: 'later', error });
        return { status: 'later', error };
      }
    });
    await this.deliver(
      steps.filter((step) => 'record' in step),
      reading,
    );
    return steps.map((step) => ('record' in step ? toRowOutcome(step.record.id, step.outcome as RecordOutcome) : step));
  }

  /** Gives each its outcome. */
  private async deliver(deliveries: Delivery[], reading?: Reading): Promise<void> {
    const firsts = new Map<string, Delivery>();
    const byQueue = new Map<string, Delivery[]>();
    for (const delivery of deliveries) {
      const { id, queue } = delivery.record;
      if (firsts.has(id)) continue;
      firsts.set(id, delivery);
      if (!byQueue.get(queueName(queue))?.push(delivery)) byQueue.set(queueName(queue), [delivery]);
    }
    await Promise.all(Array.from(byQueue.values(), (ofQueue) => this.writer.write(ofQueue, reading)));
    const added = deliveries.filter(({ outcome }) => outcome?.status === 'sent' && outcome.isNew);
    this.onAdded(added.map(({ record }) => record));
    for (const delivery of deliveries) delivery.outcome ??= firsts.get(delivery.record.id)?.outcome;
  }

  private otherNamespace({ namespace }: TaskRecord): DroverError {
    const message = `The record was prepared for namespace "${namespace}", but this producer's is "${this.engine.namespace}".`;
    return new DroverError('INCOMPATIBLE', message);
  }
}

function toRowOutcome(id: string, outcome: RecordOutcome): RowOutcome {
  if (outcome.status === 'sent') return { status: 'sent', id };
  return outcome.status === 'stale' ? outcome : { status: outcome.status, error: toDroverError(outcome.error) };
}

function toDroverError(error: unknown): DroverError {
  return error instanceof DroverError ? error : new DroverError('REDIS_ERROR', messageOf(error), { cause: error });
}
