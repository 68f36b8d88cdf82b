import { availableParallelism } from 'node:os';
import { checkArray, checkInteger, checkName, checkOptions, invalid, modulePath, toLogger } from '@drover/core';
import { toMillis, type Duration, type Logger } from '@drover/core';
import type { Registry } from 'prom-client';
import type { Launcher } from './launchers/launcher.js';
import { local } from './launchers/local.js';
import { toStrategy, type Strategy, type StrategyName } from './backlog/strategies.js';

export interface PoolOptions {
  name: string;
  /** A `.ts` or `.js` file that exports tasks, and perhaps `setup` and `teardown`. */
  module: string | URL;
  /** How many processes. One for each core by default. */
  size?: number;
  /** `'work-conserving'` by default. */
  strategy?: StrategyName | Strategy;
  /** The processes are spread evenly over these. `[local()]` by default. */
  launchers?: readonly Launcher[];
  /** How many unfinished calls of `run` there may be beyond one for each process. 10,000 by default. */
  maxBacklog?: number;
  /** Replaces a process once it has had this many tasks, or holds more than this many bytes after one. */
  recycle?: { afterTasks?: number; aboveMemory?: number };
  /** How long work may go on after its signal aborts, and how long `teardown` may take. Five seconds by default. */
  killGrace?: Duration;
  /** For one process to connect, load the module and run `setup`. Two minutes by default. */
  startTimeout?: Duration;
  /** The default `timeout` of `stop`: 25 seconds. */
  shutdownTimeout?: Duration;
  /** Under a worker, the worker's by default. */
  logger?: Logger | false;
  /** For the pool's metrics. A worker reports them in its own as well. */
  registry?: Registry;
}

export type PoolSettings = Readonly<ReturnType<typeof toPoolSettings>>;

const MAX_SIZE = 1024;
const KNOWN = [
  'name',
  'module',
  'size',
  'strategy',
  'launchers',
  'maxBacklog',
  'recycle',
  'killGrace',
  'startTimeout',
  'shutdownTimeout',
  'logger',
  'registry',
];

export function toPoolSettings(options: PoolOptions) {
  checkOptions(options, KNOWN, 'the options of createPool');
  const { size = availableParallelism(), strategy = 'work-conserving', launchers = [local()], recycle = {} } = options;
  checkOptions(recycle, ['afterTasks', 'aboveMemory'], 'recycle');
  const limit = (name: keyof typeof recycle) =>
    recycle[name] === undefined ? Infinity : checkInteger(recycle[name], `recycle.${name}`, 1);
  return {
    name: checkName(options.name, 'The pool name'),
    module: checkModule(options.module),
    size: checkSize(size),
    strategy: toStrategy(strategy),
    launchers: checkLaunchers(launchers),
    maxBacklog: checkInteger(options.maxBacklog ?? 10_000, 'maxBacklog', 0),
    maxTasks: limit('afterTasks'),
    maxMemory: limit('aboveMemory'),
    killGrace: toMillis(options.killGrace ?? '5s', 'killGrace'),
    startTimeout: toMillis(options.startTimeout ?? '2m', 'startTimeout', 1),
    shutdownTimeout: toMillis(options.shutdownTimeout ?? '25s', 'shutdownTimeout'),
    logger: options.logger === undefined ? undefined : toLogger(options.logger),
    registry: checkRegistry(options.registry),
  };
}

export function checkSize(size: unknown): number {
  return checkInteger(size, 'size', 1, MAX_SIZE);
}

function checkModule(module: unknown): string {
  if (module instanceof URL ? module.protocol === 'file:' : typeof module === 'string' && module !== '') {
    return modulePath(module as string | URL);
  }
  throw invalid('module', 'a path or a file: URL', module);
}

function checkLaunchers(launchers: readonly Launcher[]): readonly Launcher[] {
  if (checkArray(launchers, 'launchers').length === 0) throw invalid('launchers', 'at least one launcher', launchers);
  for (const launcher of launchers) {
    if (typeof launcher?.prepare === 'function') continue;
    throw invalid('Each of launchers', 'the result of local(), ssh() or command()', launcher);
  }
  return [...launchers];
}

function checkRegistry(registry: Registry | undefined): Registry | undefined {
  if (registry === undefined || typeof registry?.getSingleMetric === 'function') return registry;
  throw invalid('registry', 'a prom-client Registry', registry);
}
