import { applySchema, idSuffix, isQueueDefinition, isTask, keyOfParsed, queueName, randomId } from '@drover/core';
import { checkKey, checkQueueRef, decode, DroverError, shardOf } from '@drover/core';
import type { EnqueueOptions, HasSignals, Meta, Producer, ResultOptions, RunOptions, TaskRef } from '@drover/core';
import type { CallContext } from '../context-calls.js';
import { pack } from '../protocol.js';
import { enqueueInChunks, type Prepared } from './enqueue-many.js';

type AnyRef = TaskRef<never>;

/** The worker's producer, from inside a process. Schemas and key functions are code, so they are applied on this side. */
export function relayProducer(call: CallContext): Producer {
  const enqueueWith =
    (method: 'enqueue' | 'enqueueIn' | 'enqueueAt' | 'enqueueEvery', ...when: unknown[]) =>
    async (task: AnyRef, input?: unknown, given?: RunOptions) => {
      const prepared = await prepare(task, input, given);
      return call('producer.call', [method, [...when, withoutCode(task), decode(prepared.input), prepared.options]]);
    };
  const timed =
    (method: 'enqueueIn' | 'enqueueAt' | 'enqueueEvery') =>
    (when: unknown, task: AnyRef, input?: unknown, options?: RunOptions) =>
      enqueueWith(method, when)(task, input, options);

  const producer: Record<keyof Producer, (...args: never[]) => unknown> = {
    enqueue: enqueueWith('enqueue'),
    enqueueIn: timed('enqueueIn'),
    enqueueAt: timed('enqueueAt'),
    enqueueEvery: timed('enqueueEvery'),
    enqueueMany: (task: AnyRef, inputs: Iterable<unknown>, options: Parameters<typeof enqueueInChunks>[1]) =>
      enqueueInChunks(inputs, options, {
        prepare: (input, given) => prepare(task, input, given),
        send: (chunk) =>
          call('producer.enqueueMany', [
            withoutCode(task),
            chunk.map(({ input }) => input),
            chunk.map(({ options }) => options),
          ]),
      }),
    dequeue: (target: unknown) => call('producer.call', ['dequeue', [target]]),
    get: (...args: AnyRef[]) => call('producer.call', ['get', args.map(withoutCode)]),
    async result(...args: unknown[]) {
      const [id, { signal, ...options } = {}] = args.slice(isTask(args[0]) ? 1 : 0) as [string, ResultOptions?];
      try {
        return await call('producer.result', [id, options], signal);
      } catch (error) {
        throw signal?.aborted ? signal.reason : error;
      }
    },
    async signal(...args: unknown[]) {
      if (typeof args[0] === 'object') await checkSignal(args.shift() as HasSignals<Meta>, args[1] as string, args[2]);
      await call('producer.call', ['signal', args]);
    },
    newId,
    // The producer is the worker's, and closes with it.
    async close() {},
  };
  return producer as Producer;
}

async function prepare(task: AnyRef, input: unknown, options: EnqueueOptions | undefined): Promise<Prepared> {
  const what = `input of task "${isTask(task) ? task.name : task}"`;
  const packed = pack(input, what);
  if (!isTask(task)) return { input: packed, options };
  const parsed = await applySchema(task.input, input, what);
  const needsKey = task.keyOf && options?.key === undefined;
  return { input: packed, options: needsKey ? { ...options, key: keyOfParsed(task, parsed) } : options };
}

function withoutCode(task: AnyRef): TaskRef {
  if (!isTask(task)) return task;
  const { kind, name, queue, attempts, timeout, onFailure, keyLimits, batch, version } = task;
  return { kind, name, queue, attempts, timeout, onFailure, keyLimits, batch, version } as TaskRef;
}

async function checkSignal({ signals }: HasSignals<Meta>, name: string, value: unknown) {
  if (!Object.hasOwn(signals, name)) {
    const message = `The workflow has no signal "${name}". Its signals are: ${Object.keys(signals).join(', ')}.`;
    throw new DroverError('INVALID_ARGUMENT', message);
  }
  await applySchema(signals[name], value, `signal "${name}"`);
}

function newId(task: AnyRef, options: EnqueueOptions = {}): string {
  const queue = checkQueueRef(options.queue ?? (isTask(task) ? task.queue : undefined), 'queue');
  const shards = isQueueDefinition(queue) ? queue.shards : 1;
  const key = options.key ?? options.unique?.key ?? options.debounce?.key;
  const shard = key === undefined ? Math.floor(Math.random() * shards) : shardOf(checkKey(key, 'key'), shards);
  return randomId(idSuffix(queueName(queue), shard));
}
