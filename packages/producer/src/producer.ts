import {
  checkInteger,
  checkOptions,
  DEFAULT_MAX_DATA_SIZE,
  DroverError,
  newTaskId,
  toEpochMillis,
  toMillis,
  type AnyTask,
  type Duration,
  type EnqueueOptions,
  type Producer,
} from '@drover/core';
import { CLIENT_OPTIONS, toClientSettings, type ClientOptions } from '@drover/redis';
import { Engine, HandOffRelay, TaskWriter } from '@drover/engine';
import { dequeue, getTask, sendSignal } from './by-id.js';
import { enqueueMany } from './enqueue-many.js';
import { Results } from './results.js';
import { Sender } from './sender.js';
import { enqueueSeries } from './series.js';

export interface ProducerOptions extends ClientOptions {
  /** How long a call keeps trying while Redis is unreachable. Five seconds by default. */
  timeout?: Duration;
  /** Acknowledge a task only once this many replicas have it. */
  replicas?: number;
  /** The largest input, in bytes. 8 MiB by default. */
  maxDataSize?: number;
}

/** Redis takes no larger argument. */
const LARGEST_DATA_SIZE = 256 * 1024 * 1024;

export function checkMaxDataSize(size: unknown = DEFAULT_MAX_DATA_SIZE): number {
  return checkInteger(size, 'maxDataSize', 1, LARGEST_DATA_SIZE);
}

/** It connects at its first call. */
export function createProducer(options: ProducerOptions = {}): Producer {
  checkOptions(options, [...CLIENT_OPTIONS, 'timeout', 'replicas', 'maxDataSize'], 'the options of createProducer');
  const { timeout = 5000, replicas = 0, maxDataSize } = options;
  const limits = { replicas: checkInteger(replicas, 'replicas', 0), maxDataSize: checkMaxDataSize(maxDataSize) };
  const engine = new Engine(toClientSettings(options), toMillis(timeout, 'timeout', 1));
  const producer = createProducerOn(engine, limits);
  let closed: Promise<void> | undefined;
  return { ...producer, close: () => (closed ??= producer.close().finally(() => engine.close())) };
}

/** A producer on someone else's engine. Its `close` sends what is pending and leaves the connections open. */
export function createProducerOn(engine: Engine, { replicas = 0, maxDataSize = DEFAULT_MAX_DATA_SIZE } = {}): Producer {
  const writer = new TaskWriter(engine, { replicas });
  const handOffs = new HandOffRelay(engine, replicas);
  const sender = new Sender(engine, writer, maxDataSize);
  const results = new Results(engine);
  let isClosed = false;

  /** Turns what a method throws into a rejection, and refuses it after `close`. */
  function method<Args extends unknown[], Value>(body: (...args: Args) => Promise<Value>) {
    return (...args: Args): Promise<Value> => {
      try {
        if (isClosed) throw new DroverError('NOT_SENT', 'This producer is closed. Create a new one.');
        return body(...args);
      } catch (error) {
        return Promise.reject(error);
      }
    };
  }

  type Enqueue = [task: AnyTask | string, input?: unknown, options?: EnqueueOptions];
  const producer = {
    enqueue: method((...[task, input, options]: Enqueue) => sender.enqueue(task, input, options)),
    enqueueIn: method((delay: unknown, ...[task, input, options]: Enqueue) =>
      sender.enqueue(task, input, options, { delay: toMillis(delay, 'delay') }),
    ),
    enqueueAt: method((moment: unknown, ...[task, input, options]: Enqueue) =>
      sender.enqueue(task, input, options, { at: toEpochMillis(moment, 'date') }),
    ),
    enqueueMany: method(enqueueMany.bind(undefined, sender)),
    enqueueEvery: method((...[recurrence, task, input, options]: Parameters<Producer['enqueueEvery']>) =>
      enqueueSeries(engine, recurrence, task, input, options, maxDataSize, replicas),
    ),
    dequeue: method(dequeue.bind(undefined, engine, handOffs)),
    get: method(getTask.bind(undefined, engine)),
    result: method(results.wait.bind(results)),
    signal: method(sendSignal.bind(undefined, engine, maxDataSize)),
    newId: (...[task, options]: Parameters<Producer['newId']>) =>
      newTaskId(task, options, (name) => engine.queues.lastSeen(name)?.shards.length),
    async close() {
      isClosed = true;
      const watchEnded = results.close();
      await sender.idle();
      await writer.drain();
      await handOffs.idle();
      await watchEnded;
    },
  };
  // The types of inputs and results exist only in the definitions.
  return producer as Producer;
}
