import {
  applySchema,
  blobsOver,
  checkArray,
  checkInteger,
  checkName,
  checkOptions,
  decode,
  encode,
  encodeMeta,
} from '@drover/core';
import { fromErrorRecord, idSuffix, localHandlers, queueName, randomId, toEpochMillis, toMillis } from '@drover/core';
import type {
  AnyTask,
  Blobs,
  Deps,
  Duration,
  Handler,
  Meta,
  Middleware,
  Moment,
  Task,
  TraceEntry,
  LogLine,
} from '@drover/core';
import { signalKeyOf, toWaitInfo, type HoldTarget, type SignalOptions, type WaitInfo } from '@drover/core';
import { checkMaxDataSize } from '@drover/producer';
import { memoryBlobStore } from './memory-blobs.js';
import { fanOutsOf, recordingProducer, type RecordedTask, type RecordingProducer } from './recording-producer.js';
import type { SimulatedTask } from './simulated-task.js';
import { childId, Simulation } from './simulation.js';
import type { TestOutput } from './test-output.js';

export interface RunTaskOptions {
  /** What the worker's `setup` would have returned. Give the members that the task uses. */
  deps?: Partial<Deps>;
  meta?: Meta;
  /** In place of the task's own. */
  attempts?: number;
  /** The tasks and workflows that a workflow calls, or stand-ins of the same name and queue. */
  tasks?: readonly AnyTask[];
  /** Signals for a workflow, each sent `after` that long on the virtual clock, or before it starts. */
  signals?: readonly ({ name: string; value?: unknown; after?: Duration } & SignalOptions)[];
  /** Dequeues the task if it has not ended after this long on the virtual clock. */
  cancelAfter?: Duration;
  middleware?: readonly Middleware[];
  /** The worker's limit on an input, result, checkpoint or workflow's data. 8 MiB by default. */
  maxDataSize?: number;
  producer?: RecordingProducer;
  blobs?: Blobs;
  /** Where the virtual clock starts. Now by default. */
  now?: Moment;
  /** How many calls of handlers to allow before giving up on a task that never ends. 100,000 by default. */
  maxTurns?: number;
}

export interface TaskReport<Result = unknown> {
  id: string;
  task: string;
  input: unknown;
  meta: Meta;
  priority: number;
  /** `suspended` is a workflow that waits for something that will not come. */
  state: 'completed' | 'failed' | 'cancelled' | 'expired' | 'suspended';
  result: Result | undefined;
  /** Why it failed or was cancelled. */
  error: (Error & { code?: string }) | undefined;
  /** The very errors that its attempts threw. */
  errors: Error[];
  attempts: number;
  logs: string[];
  /** The same lines, each with its attempt and its time on the test's clock. */
  logLines: Required<LogLine>[];
  /** Every value given to `ctx.progress`. */
  progress: unknown[];
  /** Every value given to `ctx.emit`, and the same as events, with the attempt and the step that made each. */
  emitted: unknown[];
  output: TestOutput[];
  /** The holds that it placed, each with its length in milliseconds. */
  holds: { target: HoldTarget; duration: number }[];
  /** Of a workflow: all of its trace, the nodes that it waits at, what it waits for there, and what it failed to undo. */
  trace: TraceEntry[];
  position: string[];
  waitingFor: WaitInfo[];
  notUndone: string[];
  /** Of a workflow: what `producer.data` would give. */
  data: unknown;
}

export interface TestRun<Result = unknown> extends TaskReport<Result> {
  /** What was enqueued through `ctx.producer`. It is recorded, and not run. */
  enqueued: RecordedTask[];
  /** The tasks that workflows called or fanned out to, at any depth, in the order of the calls. */
  calls: TaskReport[];
  blobs: Blobs;
  /** The milliseconds of sleeps, backoffs and waits that were skipped. */
  elapsed: number;
}

const OPTIONS = [
  'deps',
  'meta',
  'attempts',
  'tasks',
  'signals',
  'cancelAfter',
  'middleware',
  'producer',
  'blobs',
  'now',
  'maxTurns',
  'maxDataSize',
];

/** Runs a task or workflow to its end, retries included, without Redis and without waiting. A failure is no rejection. */
export async function runTask<Input, Result>(
  task: Task<Input, Result>,
  ...[input, options = {}]: undefined extends Input
    ? [input?: NoInfer<Input>, options?: RunTaskOptions]
    : [input: NoInfer<Input>, options?: RunTaskOptions]
): Promise<TestRun<Result>> {
  checkOptions(options, OPTIONS, 'the options of runTask');
  const { deps = {}, meta, attempts, tasks = [], signals = [], middleware = [], cancelAfter } = options;
  const maxDataSize = checkMaxDataSize(options.maxDataSize);
  const { producer = recordingProducer(maxDataSize), maxTurns = 100_000 } = options;
  const blobStore = memoryBlobStore();
  const blobsFor = (taskId?: string) => options.blobs ?? blobsOver(blobStore, taskId);
  const handler = localHandlers([task])[0] as Handler;
  const stored = encode(input, 'The input', maxDataSize);
  await applySchema(task.input, input, `input of task "${task.name}"`);
  const start = toEpochMillis(options.now ?? Date.now(), 'now');
  const handlers = [...localHandlers(checkArray(tasks, 'tasks')), handler];
  const simulation = new Simulation({
    now: start,
    deps: deps as Deps,
    producer,
    blobsFor,
    middleware,
    maxDataSize,
    handlers,
    fanOuts: fanOutsOf(producer),
  });

  for (const signal of checkArray(signals, 'signals')) {
    checkOptions(signal, ['name', 'value', 'after', 'idempotencyKey'], 'each of signals');
    const name = checkName(signal.name, 'The name of a signal');
    const value = encode(signal.value, 'The signal', maxDataSize);
    const key = signalKeyOf(signal);
    simulation.at(start + toMillis(signal.after ?? 0, 'after'), () =>
      main.deliver({ type: 'signal', name, value, key }),
    );
  }
  const main = simulation.add({
    id: randomId(idSuffix(queueName(task.queue), 0)),
    handler,
    input: stored,
    meta: meta && encodeMeta(meta),
    attempts: attempts === undefined ? undefined : checkInteger(attempts, 'attempts', 1),
  });
  if (cancelAfter !== undefined) simulation.at(start + toMillis(cancelAfter, 'cancelAfter'), () => main.cancel());
  await simulation.run(main, checkInteger(maxTurns, 'maxTurns', 1));

  return {
    ...(report(main) as TaskReport<Result>),
    enqueued: producer.enqueued(),
    calls: [...simulation.tasks.values()].slice(1).map(report),
    blobs: blobsFor(),
    elapsed: simulation.now - start,
  };
}

function report(task: SimulatedTask): TaskReport {
  const { spec, end, errors, logLines, progress, trace, position, waits, stored } = task;
  const failure = end?.state === 'failed' ? errors.at(-1) : undefined;
  return {
    id: spec.id,
    task: spec.handler.settings.name,
    input: decode(spec.input),
    meta: decode(spec.meta ?? '{}') as Meta,
    priority: task.priority,
    state: end?.state ?? 'suspended',
    result: end?.state === 'completed' ? decode(end.result) : undefined,
    error: end && end.state !== 'completed' ? (failure ?? fromErrorRecord(end.error)) : undefined,
    errors,
    attempts: stored.attempt,
    logs: logLines.map(({ text }) => text),
    logLines,
    progress,
    emitted: task.output.flatMap((event) => (event.type === 'output' ? [event.value] : [])),
    output: task.output,
    holds: task.holds.map(({ target, duration }) => ({ target, duration })),
    trace,
    position,
    waitingFor: waits.map((wait) => toWaitInfo(wait, (child) => childId(task, child))),
    notUndone: stored.attention,
    data: stored.readData(),
  };
}
