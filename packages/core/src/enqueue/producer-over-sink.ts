import { DEFAULT_MAX_DATA_SIZE } from '../data/codec.js';
import { toEpochMillis, toMillis } from '../data/duration.js';
import type { AnyTask } from '../definitions/task.js';
import { DroverError } from '../errors/drover-error.js';
import { iterateChildren } from '../fan-out/children.js';
import { writeFanOut } from '../fan-out/write.js';
import type { FeedPage } from '../watch/feed.js';
import { enqueuePrepared, prepareRecord } from '../prepared/calls.js';
import { watchTask } from '../watch/watch.js';
import { dequeue, getData, getTask, sendSignal, waitForResult } from './by-id.js';
import { enqueueMany } from './enqueue-many.js';
import { newTaskId } from './new-id.js';
import { prepareSeries, prepareTask, type Timing } from './prepare.js';
import type { EnqueueOptions, Producer } from './producer.js';
import type { Sink } from './sink.js';

export interface SinkSettings {
  maxDataSize?: number;
  /** Whether `enqueueMany` may send a chunk before the last is answered. The sink must then keep to their `Chain`. */
  overlapsChunks?: boolean;
  /** How many shards a queue has that is known only by name. */
  shardsOf?: (queue: string) => number | undefined;
  /** Without it the producer is someone else's, and its `close` does nothing. */
  close?: () => Promise<void>;
}

type Enqueue = [task: AnyTask | string, input?: unknown, options?: EnqueueOptions];

const SINK = Symbol.for('drovermq.sink');

/** Every `Producer`. It does what needs the caller's own process, such as schemas and iterables, and the sink the rest. */
export function producerOver(sink: Sink, settings: SinkSettings = {}): Producer {
  const { maxDataSize = DEFAULT_MAX_DATA_SIZE, overlapsChunks = false, shardsOf, close } = settings;
  const destination = { sink, maxDataSize, overlapsChunks };
  const unfinished = new Set<Promise<unknown>>();
  let closed: Promise<void> | undefined;

  /** Makes `close` wait for a call. A task that the sink already has needs none of this: the sink's own close sends it. */
  function beforeClose<Value>(call: Promise<Value>): Promise<Value> {
    unfinished.add(call);
    return call.finally(() => unfinished.delete(call));
  }

  function enqueue(ref: AnyTask | string, input?: unknown, options?: EnqueueOptions, timing?: Timing): Promise<string> {
    const prepared = prepareTask(ref, input, options, maxDataSize, timing);
    return prepared instanceof Promise
      ? beforeClose(prepared.then((checked) => sink.add(checked)))
      : sink.add(prepared);
  }

  /** Turns what a method throws into a rejection, and refuses it after `close`. */
  function method<Args extends unknown[], Value>(body: (...args: Args) => Promise<Value>) {
    return (...args: Args): Promise<Value> => {
      try {
        if (closed) throw new DroverError('NOT_SENT', 'This producer is closed. Create a new one.');
        return body(...args);
      } catch (error) {
        return Promise.reject(error);
      }
    };
  }

  const readChildren = method((...args: Parameters<Sink['readChildren']>) => beforeClose(sink.readChildren(...args)));

  // A watch that is under way learns of a `close` from the sink.
  const openFeed = method<Parameters<Sink['readFeed']>, FeedPage | undefined>((...args) => sink.readFeed(...args));
  const readFeed: Sink['readFeed'] = (request, signal) =>
    request.seen ? sink.readFeed(request, signal) : openFeed(request, signal);

  const methods = {
    enqueue: method((task: Enqueue[0], input?: unknown, options?: EnqueueOptions) => enqueue(task, input, options)),
    enqueueIn: method((delay: unknown, ...[task, input, options]: Enqueue) =>
      enqueue(task, input, options, { delay: toMillis(delay, 'delay') }),
    ),
    enqueueAt: method((moment: unknown, ...[task, input, options]: Enqueue) =>
      enqueue(task, input, options, { at: toEpochMillis(moment, 'date') }),
    ),
    enqueueMany: method((...[task, inputs, options]: Parameters<Producer['enqueueMany']>) => {
      const sent = enqueueMany(destination, task, inputs, options);
      // Any other source may never end.
      return Array.isArray(inputs) ? beforeClose(sent) : sent;
    }),
    prepare: method((...[task, input, options]: Enqueue) => prepareRecord(destination, task, input, options)),
    enqueuePrepared: method((records: readonly string[]) => beforeClose(enqueuePrepared(sink, records))),
    fanOut: method((...[task, inputs, options]: Parameters<Producer['fanOut']>) => {
      const written = writeFanOut(destination, task, inputs, options);
      return Array.isArray(inputs) ? beforeClose(written) : written;
    }),
    children: (...args: unknown[]) => iterateChildren({ readChildren }, ...args),
    enqueueEvery: method((...[recurrence, task, input, options]: Parameters<Producer['enqueueEvery']>) =>
      beforeClose(
        prepareSeries(recurrence, task, input, options, maxDataSize).then((series) => sink.addSeries(series)),
      ),
    ),
    dequeue: method((...[target]: Parameters<Producer['dequeue']>) => beforeClose(dequeue(sink, target))),
    get: method((...args: unknown[]) => beforeClose(getTask(sink, ...args))),
    data: method((...args: unknown[]) => beforeClose(getData(sink, ...args))),
    result: method((...args: unknown[]) => waitForResult(sink, ...args)),
    watch: (...args: unknown[]) => watchTask(readFeed, ...args),
    signal: method((...args: unknown[]) => beforeClose(sendSignal(sink, maxDataSize, ...args))),
    newId: (...[task, options]: Parameters<Producer['newId']>) => newTaskId(task, options, shardsOf),
    close: async () => close && (closed ??= Promise.allSettled(unfinished).then(close)),
  } satisfies Record<keyof Producer, unknown>;
  // The types of inputs and results exist only in the definitions.
  return Object.assign(methods as Producer, { [SINK]: () => sink });
}

/** A test's own stand-in for a producer has none. */
export function findSink(producer: Producer): Sink | undefined {
  return (Reflect.get(producer, SINK) as (() => Sink) | undefined)?.();
}

/** For callers that have checked their own calls, such as a pool's processes. */
export function sinkOf(producer: Producer): Sink {
  const sink = findSink(producer);
  if (sink) return sink;
  throw new DroverError('INVALID_ARGUMENT', 'This needs a producer from createProducer or createRecordingProducer.');
}
