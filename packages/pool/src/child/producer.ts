import { applySchema, checkSignal, decode, isTask, keyOfParsed, newTaskId } from '@drover/core';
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
    async result(...args: AnyRef[]) {
      const target = args.splice(0, isTask(args[0]) ? 2 : 1).map(withoutCode);
      const { signal, ...options } = (args[0] ?? {}) as ResultOptions;
      try {
        return await call('producer.result', [target, options], signal);
      } catch (error) {
        throw signal?.aborted ? signal.reason : error;
      }
    },
    async signal(...args: unknown[]) {
      if (isTask(args[0])) await checkSignal(args.shift() as HasSignals<Meta>, args[1] as string, args[2]);
      await call('producer.call', ['signal', args]);
    },
    newId: newTaskId,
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
