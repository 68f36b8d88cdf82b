import { hostname } from 'node:os';
import {
  checkArray,
  checkBoolean,
  checkFunction,
  checkIdentifier,
  checkInteger,
  checkMetricsOptions,
  checkName,
  checkOptions,
  checkQueueRef,
  invalid,
  isSchedule,
  localHandlers,
  queueName,
  toMillis,
  type AnyTask,
  type Deps,
  type Duration,
  type MetricsOptions,
  type Middleware,
  type QueueRef,
  type ScheduleDefinition,
} from '@drover/core';
import { checkPool, type Pool } from '@drover/pool';
import { checkMaxDataSize } from '@drover/producer';
import { CLIENT_OPTIONS, toClientSettings, type ClientOptions } from '@drover/redis';
import { Registry } from 'prom-client';

/** What a worker runs. `reload` can replace it. */
export interface WorkerCode {
  /** The worker serves these tasks' queues. */
  tasks?: readonly AnyTask[];
  schedules?: readonly ScheduleDefinition[];
  /** The worker starts and stops them, and serves the tasks that their modules export. */
  pools?: readonly Pool[];
}

export interface WorkerOptions<Setup extends Deps = Deps> extends ClientOptions, MetricsOptions, WorkerCode {
  /** One cap across all its queues. 5 by default. */
  concurrency?: number;
  /** Whether it claims quick tasks a little before a slot is free. True by default. */
  prefetch?: boolean;
  /** Serve only these. With weights, busy queues share the slots in that proportion. */
  queues?: Readonly<Record<string, number>> | readonly QueueRef[];
  /** Applies when `queues` is absent. */
  ignoreQueues?: readonly QueueRef[];
  /** The hostname by default. Several processes may share it. */
  name?: string;
  /** How long after this worker's death its tasks are given to another. 10 seconds by default. */
  lease?: Duration;
  /** When `stop()` returns at the latest. 25 seconds by default. */
  shutdownTimeout?: Duration;
  /** How long a handler may go on after its signal has aborted. 30 seconds by default. */
  timeoutGrace?: Duration;
  /** Runs once, before the first task. What it returns is `ctx.deps`. */
  setup?: () => Setup | void | Promise<Setup | void>;
  teardown?: (deps: Setup) => unknown;
  /** Wraps every run; the first is outermost. */
  middleware?: readonly Middleware[];
  /** Whether it stands for scheduler leader. True by default. */
  scheduler?: boolean;
  /** The largest result, checkpoint or input that its tasks may write, in bytes. 8 MiB by default. */
  maxDataSize?: number;
}

export type WorkerSettings = ReturnType<typeof toWorkerSettings>;
export type CheckedCode = ReturnType<typeof checkCode>;

export const CODE_OPTIONS = ['tasks', 'schedules', 'pools'];
const MAX_CONCURRENCY = 100_000;
const MIN_LEASE = 100;
// prettier-ignore
const OPTIONS = [
  ...CLIENT_OPTIONS, ...CODE_OPTIONS, 'concurrency', 'queues', 'ignoreQueues', 'name', 'lease', 'shutdownTimeout',
  'timeoutGrace', 'setup', 'teardown', 'middleware', 'scheduler', 'metricsPort', 'metricsHost', 'maxDataSize',
  'prefetch',
];

export function toWorkerSettings(options: WorkerOptions) {
  checkOptions(options, OPTIONS, 'the options of createWorker');
  const { concurrency = 5, name = hostname(), lease = '10s', shutdownTimeout = '25s', timeoutGrace = '30s' } = options;
  const { queues, ignoreQueues = [], setup, teardown, middleware = [], scheduler = true, prefetch = true } = options;
  const client = toClientSettings(options);
  if (options.metricsPort !== undefined) client.registry ??= new Registry();
  return {
    client,
    name: checkName(name, 'name'),
    concurrency: checkInteger(concurrency, 'concurrency', 0, MAX_CONCURRENCY),
    prefetch: checkBoolean(prefetch, 'prefetch'),
    weights: queues === undefined ? undefined : toWeights(queues),
    ignored: new Set(toNames(ignoreQueues, 'ignoreQueues')),
    lease: toMillis(lease, 'lease', MIN_LEASE),
    shutdownTimeout: toMillis(shutdownTimeout, 'shutdownTimeout'),
    timeoutGrace: toMillis(timeoutGrace, 'timeoutGrace'),
    setup: setup === undefined ? undefined : checkFunction(setup, 'setup'),
    teardown: teardown === undefined ? undefined : checkFunction(teardown, 'teardown'),
    middleware: checkArray(middleware, 'middleware').map((layer) => checkFunction(layer, 'Each of middleware')),
    scheduler: checkBoolean(scheduler, 'scheduler'),
    ...checkMetricsOptions(options),
    maxDataSize: checkMaxDataSize(options.maxDataSize),
  };
}

export function checkCode({ tasks, schedules = [], pools = [] }: WorkerCode) {
  for (const pool of checkArray(pools, 'pools')) checkPool(pool);
  for (const schedule of checkArray(schedules, 'schedules')) {
    if (!isSchedule(schedule)) throw invalid('Each of schedules', 'the result of defineSchedule', schedule);
  }
  if (tasks === undefined && pools.length + schedules.length === 0) throw invalid('tasks', 'an array of tasks', tasks);
  return { handlers: localHandlers(checkArray(tasks ?? [], 'tasks')), schedules, pools: [...new Set(pools)] };
}

function toNames(queues: readonly QueueRef[], argument: string): string[] {
  return checkArray(queues, argument).map((queue) => queueName(checkQueueRef(queue, `Each of ${argument}`)));
}

function toWeights(queues: NonNullable<WorkerOptions['queues']>): Map<string, number> {
  if (Array.isArray(queues)) return new Map(toNames(queues, 'queues').map((name) => [name, 1]));
  if (typeof queues !== 'object' || queues === null) {
    throw invalid('queues', 'a list of names, or an object of weights', queues);
  }
  return new Map(
    Object.entries(queues).map(([name, weight]) => {
      if (!Number.isFinite(weight) || weight <= 0) throw invalid(`queues.${name}`, 'a weight above 0', weight);
      return [checkIdentifier(name, 'Each name in queues'), weight];
    }),
  );
}
