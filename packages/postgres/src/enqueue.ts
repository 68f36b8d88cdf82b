import {
  checkIterable,
  checkOptions,
  ENQUEUE_OPTIONS,
  readManyOptions,
  toEpochMillis,
  toFailure,
  toMillis,
} from '@drover/core';
import type {
  Duration,
  EnqueueOptions,
  InputAnd,
  Moment,
  PrepareOptions,
  Producer,
  TaskId,
  TaskRef,
} from '@drover/core';
import { insertRows, toRunSql, type NewRow, type OutboxClient } from './insert.js';
import type { Table } from './table.js';
import { inTurn } from './turns.js';

/** The producer's methods, each after the caller's open transaction. None of them reaches Redis. */
export interface OutboxEnqueuer {
  enqueue<Input, Result>(
    client: OutboxClient,
    task: TaskRef<Input, Result>,
    ...rest: InputAnd<NoInfer<Input>, EnqueueOptions>
  ): Promise<TaskId<Result>>;
  /** The delay counts from the insert, on Postgres's clock. */
  enqueueIn<Input, Result>(
    client: OutboxClient,
    delay: Duration,
    task: TaskRef<Input, Result>,
    ...rest: InputAnd<NoInfer<Input>, EnqueueOptions>
  ): Promise<TaskId<Result>>;
  enqueueAt<Input, Result>(
    client: OutboxClient,
    moment: Moment,
    task: TaskRef<Input, Result>,
    ...rest: InputAnd<NoInfer<Input>, EnqueueOptions>
  ): Promise<TaskId<Result>>;
  /** It checks every input before it inserts one. The error for a bad one has its `index`. */
  enqueueMany<Input, Result>(
    client: OutboxClient,
    task: TaskRef<Input, Result>,
    inputs: Iterable<NoInfer<Input>> | AsyncIterable<NoInfer<Input>>,
    options?: Omit<EnqueueOptions, 'id'> | ((input: Input, index: number) => EnqueueOptions | undefined),
  ): Promise<TaskId<Result>[]>;
}

type Enqueue = [task: TaskRef, input?: unknown, options?: EnqueueOptions];
type EnqueueMany = Parameters<OutboxEnqueuer['enqueueMany']>;
type Timing = Pick<PrepareOptions, 'delay' | 'at'>;

const SHARED_OPTIONS = ENQUEUE_OPTIONS.filter((name) => name !== 'id');

export function createEnqueuer(producer: Producer, table: Table): OutboxEnqueuer {
  async function prepare([task, input, options = {}]: Enqueue, timing?: () => Timing): Promise<NewRow> {
    checkOptions(options, ENQUEUE_OPTIONS, 'the enqueue options');
    return producer.prepare(task, input, { ...options, ...timing?.() });
  }

  async function prepareMany(...[, task, inputs, options]: EnqueueMany): Promise<NewRow[]> {
    checkIterable(inputs);
    if (typeof options === 'object') checkOptions(options, SHARED_OPTIONS, 'the options of enqueueMany');
    const { optionsFor } = readManyOptions(task, options);
    const rows: NewRow[] = [];
    try {
      for await (const input of inputs) rows.push(await prepare([task, input, optionsFor(input, rows.length)]));
    } catch (error) {
      throw toFailure('enqueueMany', error, rows.length, []);
    }
    return rows;
  }

  async function enqueue(client: OutboxClient, call: Enqueue, timing?: () => Timing): Promise<string> {
    const run = toRunSql(client);
    const { id } = await inTurn(client, prepare(call, timing), (row) => insertRows(run, table, [row]));
    return id;
  }

  async function enqueueMany(...call: EnqueueMany): Promise<string[]> {
    const [client, , inputs] = call;
    const run = toRunSql(client);
    const preparing = prepareMany(...call);
    // A stream takes its turn when it ends, since it may itself be waiting for another call.
    if (Symbol.asyncIterator in Object(inputs)) await Promise.allSettled([preparing]);
    const rows = await inTurn(client, preparing, (all) => insertRows(run, table, all));
    return rows.map(({ id }) => id);
  }

  const methods = {
    enqueue: (client: OutboxClient, ...call: Enqueue) => enqueue(client, call),
    enqueueIn: (client: OutboxClient, delay: Duration, ...call: Enqueue) =>
      enqueue(client, call, () => ({ delay: toMillis(delay, 'delay') })),
    enqueueAt: (client: OutboxClient, moment: Moment, ...call: Enqueue) =>
      enqueue(client, call, () => ({ at: new Date(toEpochMillis(moment, 'date')) })),
    enqueueMany,
  } satisfies Record<keyof OutboxEnqueuer, unknown>;
  // The types of inputs and results exist only in the definitions.
  return methods as OutboxEnqueuer;
}
