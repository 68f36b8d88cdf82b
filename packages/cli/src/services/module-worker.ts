import { basename, extname } from 'node:path';
import { invalid, modulePath, pick, type Logger, type Service, type TaskModule } from '@drover/core';
import { loadTaskModule } from '@drover/core/module-loader';
import type { PoolOptions } from '@drover/pool';
import type { WorkerOptions } from '@drover/worker';
import type { Option } from 'commander';
import { connectionOf } from '../connection.js';
import { usageError } from '../failures.js';
import { duration, integer, list, setting, toggle, toggled, type Parser } from '../flags.js';
import type { GlobalFlags } from '../invocation.js';
import { metricsOptions } from './serve.js';

/** The flags that are passed on as the worker's options of the same name. */
// prettier-ignore
const PASSED_ON = [
  'concurrency', 'queues', 'ignoreQueues', 'name', 'lease', 'shutdownTimeout', 'timeoutGrace', 'maxDataSize',
  'metricsPort', 'metricsHost',
] as const;

export interface WorkerFlags extends GlobalFlags, Pick<WorkerOptions, (typeof PASSED_ON)[number]> {
  /** Commander makes it true unless `--no-scheduler` is given. */
  scheduler?: boolean;
  /** Likewise. */
  prefetch?: boolean;
  processes?: number;
  strategy?: PoolOptions['strategy'];
}

export interface ModuleWorker extends Service {
  /** Loads the module again and swaps its handlers in. A failure is logged, and the old ones go on serving. */
  reload(): Promise<void>;
}

type Config = Partial<WorkerOptions>;

const DEFAULT_CONCURRENCY = 5;

const weights: Parser<Record<string, number>> = (text, name) =>
  Object.fromEntries(
    list(text, name).map((item) => {
      const [queue = '', weight = '1'] = item.split(/[:=](.*)/);
      return [queue, integer(1)(weight, `The weight of ${queue} in ${name}`)];
    }),
  );

export const workerOptions = (): Option[] => [
  setting('-c, --concurrency <n>', 'tasks at once, across all its queues; 5 by default', integer(0)),
  setting('--queues <list>', 'serve only these, with weights if you like: mail:3,reports', weights),
  setting('--ignore-queues <list>', 'serve all but these', list),
  setting('--name <name>', 'what operators know this node by; the hostname by default'),
  setting('--processes <n>', 'run the handlers in a pool of this many child processes', integer(1)),
  setting(
    '--strategy <name>',
    'how the pool picks one: work-conserving (the default), first-available, round-robin or random',
  ),
  setting('--lease <duration>', 'how long a dead worker keeps its tasks; 10s by default', duration),
  setting('--shutdown-timeout <duration>', 'how long SIGTERM waits for running tasks; 25s by default', duration),
  setting('--timeout-grace <duration>', 'how long a handler has to end after its timeout; 30s by default', duration),
  setting(
    '--max-data-size <bytes>',
    'the largest result, or input of a task that it enqueues; 8 MiB by default',
    integer(1),
  ),
  toggle('--no-prefetch', 'claim only the tasks that can start at once'),
  toggle('--no-scheduler', 'do not stand for scheduler leader'),
  ...metricsOptions(),
];

/** Checks the module and every option, and touches neither Redis nor the module's `setup`. */
export async function createModuleWorker(
  path: string,
  module: TaskModule,
  flags: WorkerFlags,
  logger: Logger,
): Promise<ModuleWorker> {
  if (flags.strategy && !flags.processes) throw usageError('--strategy is for a pool. Pass --processes too.');
  const { createWorker } = await import('@drover/worker');
  const config = configOf(module);
  const worker = createWorker({
    logger,
    // A pool's processes each run these themselves.
    ...(!flags.processes && pick(module, ['setup', 'teardown'])),
    ...(flags.processes && { concurrency: Math.max(DEFAULT_CONCURRENCY, flags.processes) }),
    ...config,
    ...overridesOf(flags),
    ...connectionOf(flags, config),
    ...(await workOf(path, module, flags)),
  });

  async function reloadNow(): Promise<void> {
    try {
      await worker.reload(await workOf(path, await loadTaskModule(path, { fresh: true }), flags));
    } catch (err) {
      logger.error({ err, module: path }, 'could not reload the module, so the previous version goes on serving');
    }
  }

  let turn = Promise.resolve();
  return {
    start() {
      const started = worker.start();
      turn = started.catch(() => {});
      return started;
    },
    stop: () => worker.stop(),
    // One at a time, so that the last version to be saved is the last to be swapped in.
    reload: () => (turn = turn.then(reloadNow)),
  };
}

export function configOf({ config = {} }: TaskModule): Config {
  if (typeof config === 'object' && config !== null && !Array.isArray(config)) return config;
  throw invalid(`The module's config`, 'an object of worker options', config);
}

function overridesOf(flags: WorkerFlags): Config {
  const scheduler = toggled(flags.scheduler === false ? false : undefined, 'DROVER_SCHEDULER');
  const prefetch = toggled(flags.prefetch === false ? false : undefined, 'DROVER_PREFETCH');
  return {
    // The worker looks at `ignoreQueues` only without `queues`, so the module's would otherwise beat the flag.
    ...(flags.ignoreQueues && { queues: undefined }),
    ...pick(flags, PASSED_ON),
    ...(scheduler !== undefined && { scheduler }),
    ...(prefetch !== undefined && { prefetch }),
  };
}

/** The part of a worker's options that a reload replaces. */
async function workOf(path: string, module: TaskModule, { processes, strategy }: WorkerFlags) {
  const { tasks = [], schedules = [], pools = [] } = configOf(module);
  const allSchedules = [...new Set([...module.schedules, ...schedules])];
  if (module.tasks.length + tasks.length + pools.length + allSchedules.length === 0) {
    const advice = 'Export what defineTask returns, with its `run`, or what `implement` returns.';
    throw usageError(`The module ${modulePath(path)} exports no task that has a handler. ${advice}`);
  }
  if (!processes) return { tasks: [...new Set([...module.tasks, ...tasks])], schedules: allSchedules, pools };

  const { createPool } = await import('@drover/pool');
  const name = basename(path, extname(path));
  const pool = createPool({ name, module: modulePath(path), size: processes, strategy });
  const unexported = tasks.filter((task) => !module.tasks.includes(task));
  return { tasks: unexported, schedules: allSchedules, pools: [...pools, pool] };
}
