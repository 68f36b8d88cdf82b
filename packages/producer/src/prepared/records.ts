import { DroverError, hasCode, messageOf, messagingSpan, nextTurn, queueName } from '@drover/core';
import { RecordReader, tracing, writeRecord } from '@drover/core';
import type { ChunkOutcome, PreparedTask, TaskRecord, TraceCarrier } from '@drover/core';
import { OutboxMemory, Shipment } from '@drover/engine';
import type { Delivery, Engine, Reading, RecordOutcome } from '@drover/engine';
import { sealTask } from '@drover/engine/encryption';
import { checkIds, checkRows, type RelayPort, type RelayRow, type RowOutcome } from './relay-port.js';

/** Redis writes one slice of rows while the next is read. It starts sooner on a small one, and large ones cost it less. */
const SLICE = { first: 150, largest: 500 };

/** A producer's prepared tasks: it makes their records, and takes records to Redis. */
export class Records {
  constructor(
    private readonly engine: Engine,
    private readonly replicas: number,
    private readonly onSettled: (deliveries: Delivery[]) => void,
  ) {}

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
    const shipment = new Shipment(this.engine, { replicas: this.replicas });
    await shipment.add(deliveries);
    await shipment.finish();
    this.onSettled(deliveries);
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
      forget: async (ids) => memory.forget(checkIds(ids)),
      remembered: () => memory.list(),
    };
  }

  private async relay(rows: readonly RelayRow[], reading: Reading): Promise<RowOutcome[]> {
    checkRows(rows);
    const shipment = new Shipment(this.engine, { replicas: this.replicas, reading });
    const read = this.rowReader();
    const steps: (Delivery | RowOutcome)[] = [];
    while (steps.length < rows.length) {
      // The last slice may leave at the end of this turn.
      if (steps.length > 0) await new Promise<void>(nextTurn);
      const size = Math.min(SLICE.first + Math.floor(1.5 * steps.length), SLICE.largest);
      const slice = rows.slice(steps.length, steps.length + size).map(read);
      steps.push(...slice);
      await shipment.add(slice.filter(isDelivery));
    }
    await shipment.finish();
    this.onSettled(steps.filter(isDelivery));
    return steps.map((step) => (isDelivery(step) ? toRowOutcome(step.record.id, step.outcome as RecordOutcome) : step));
  }

  /** For the rows of one send, in their order. A row that cannot be sent has its outcome at once. */
  private rowReader(): (row: RelayRow) => Delivery | RowOutcome {
    const reader = new RecordReader();
    /** By the tag that ends their ids, the queues that have a row which this release cannot read. */
    const heldUp = new Map<string, RowOutcome>();
    return ({ record: text, age }) => {
      try {
        const record = reader.read(text);
        if (record.namespace !== this.engine.namespace) {
          return { status: 'later', error: this.otherNamespace(record), holdsUp: 'nothing' };
        }
        const held = heldUp.size > 0 && heldUp.get(record.id.slice(-8));
        return held || { record, age: Math.floor(age), outcome: undefined };
      } catch (error) {
        if (!hasCode(error, 'INCOMPATIBLE')) return { status: 'refused', error: toDroverError(error) };
        const outcome: RowOutcome = { status: 'later', error, holdsUp: 'queue' };
        if (error.id) heldUp.set(error.id.slice(-8), outcome);
        return outcome;
      }
    };
  }

  private otherNamespace({ namespace }: TaskRecord): DroverError {
    const message = `The record was prepared for namespace "${namespace}", but this producer's is "${this.engine.namespace}".`;
    return new DroverError('INCOMPATIBLE', message);
  }
}

const isDelivery = (step: Delivery | RowOutcome) => 'record' in step;

function toRowOutcome(id: string, outcome: RecordOutcome): RowOutcome {
  if (outcome.status === 'sent') return { status: 'sent', id };
  if (outcome.status === 'stale') return outcome;
  const error = toDroverError(outcome.error);
  if (outcome.status === 'refused') return { status: 'refused', error };
  return { status: 'later', error, holdsUp: error.code === 'NO_SECRET' ? 'queue' : 'all' };
}

function toDroverError(error: unknown): DroverError {
  return error instanceof DroverError ? error : new DroverError('REDIS_ERROR', messageOf(error), { cause: error });
}
