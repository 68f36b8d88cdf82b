import { checkOptions, defaultLogger, DroverError, Emitter, lifecycle, toMillis, withRelease } from '@drover/core';
import type { Duration, Logger, LogMethod, Startup } from '@drover/core';
import { ATTACH, type AttachOptions, type PoolAttachment } from './attachment.js';
import { Catalog } from './catalog.js';
import { DirectRun } from './direct-run.js';
import { Dispatcher } from './backlog/dispatcher.js';
import { countBusy, reportPool } from './metrics.js';
import { checkSize, toPoolSettings, type PoolOptions, type PoolSettings } from './options.js';
import { PoolHandler } from './pool-handler.js';
import { Roster } from './processes/roster.js';
import type { Pool, PoolEvents, PoolRunOptions, ProcessInfo } from './types.js';

/** A named group of processes that run one module's tasks. It launches nothing until `start()`. */
export function createPool(options: PoolOptions): Pool {
  return withRelease(new ProcessPool(toPoolSettings(options), new PoolLogger()));
}

class ProcessPool extends Emitter<PoolEvents> implements Pool {
  readonly name: string;
  #size: number;
  readonly #settings: PoolSettings;
  readonly #logger: PoolLogger;
  readonly #catalog: Catalog;
  readonly #roster: Roster;
  readonly #dispatcher: Dispatcher;
  readonly #service = lifecycle((startup) => this.#startUp(startup));
  #starting: Promise<void> | undefined;
  /** Present from the end of a start until `stop()`. */
  #running: AbortController | undefined;
  #directRuns = 0;

  constructor(settings: PoolSettings, logger: PoolLogger) {
    super(logger);
    logger.own = settings.logger;
    this.name = settings.name;
    this.#size = settings.size;
    this.#settings = settings;
    this.#logger = logger;
    this.#catalog = new Catalog(settings.name);
    let turn = 0;
    this.#roster = new Roster({
      settings,
      logger,
      events: this,
      admit: (tasks) => this.#catalog.admit(tasks),
      nextTurn: () => ++turn,
      changed: () => this.#dispatcher.advance(),
      broken: (failure) => this.#dispatcher.refuseBacklog(failure),
    });
    this.#dispatcher = new Dispatcher(settings, this.#roster, this, logger);
  }

  get size(): number {
    return this.#size;
  }

  get backlog(): number {
    return this.#dispatcher.backlog;
  }

  start(): Promise<void> {
    return (this.#starting = this.#service.start());
  }

  async stop(options: { timeout?: Duration } = {}): Promise<void> {
    checkOptions(options, ['timeout'], 'the options of pool.stop');
    const timeout = toMillis(options.timeout ?? this.#settings.shutdownTimeout, 'timeout');
    this.#running?.abort(new DroverError('STOPPED', `Pool "${this.name}" was stopped before the task could finish.`));
    this.#running = this.#starting = undefined;
    this.#dispatcher.close();
    // Each call has its own deadline, so a later one can hurry an earlier one.
    await Promise.all([this.#service.stop(), this.#roster.close(timeout)]);
  }

  async run<Result>(task: unknown, input?: unknown, options: PoolRunOptions = {}): Promise<Result> {
    if (!this.#running) await this.#starting;
    if (!this.#running) throw new DroverError('STOPPED', `Pool "${this.name}" is not running. Call start() first.`);
    const { maxBacklog } = this.#settings;
    if (this.#directRuns >= this.#size + maxBacklog) {
      const advice = 'Wait for some to finish, scale the pool or raise maxBacklog.';
      throw new DroverError('BACKLOG_FULL', `Pool "${this.name}" has a backlog of ${maxBacklog} tasks. ${advice}`);
    }
    const host = { dispatcher: this.#dispatcher, logger: this.#logger, stopping: this.#running.signal };
    const run = new DirectRun(this.#catalog.find(task), input, options, host);
    this.#directRuns++;
    try {
      return (await run.finish()) as Result;
    } finally {
      this.#directRuns--;
    }
  }

  async scale(size: number): Promise<void> {
    this.#size = checkSize(size);
    if (!this.#running) await this.#starting;
    if (this.#running) await this.#roster.resize(this.#size);
  }

  processes(): ProcessInfo[] {
    return [...this.#roster.processes].map((process) => process.describe());
  }

  [ATTACH]({ registry, logger }: AttachOptions): PoolAttachment {
    const { strategy, registry: ownRegistry } = this.#settings;
    const handlers = this.#catalog.tasks.map((task) => new PoolHandler(task, this.#dispatcher, this.#roster));
    const stopReporting = registry && registry !== ownRegistry ? reportPool(this, registry) : undefined;
    this.#logger.lent = logger;
    return {
      handlers: () => handlers,
      describe: () => {
        const { name, size, backlog } = this;
        return { name, size, strategy: strategy.name, busy: countBusy(this), backlog };
      },
      outage: () => this.#roster.outage,
      detach: () => stopReporting?.(),
    };
  }

  async #startUp({ stopping, defer }: Startup): Promise<void> {
    const { registry, shutdownTimeout } = this.#settings;
    if (registry) defer(reportPool(this, registry));
    this.#catalog.tasks = [];
    await this.#roster.prepare();
    if (stopping.aborted) return;
    defer(() => this.#roster.gone());
    await this.#roster.resize(this.#size).catch(async (error: unknown) => {
      await this.#roster.close(shutdownTimeout);
      throw error;
    });
    if (stopping.aborted) return;
    this.#running = new AbortController();
    this.#dispatcher.open();
  }
}

/** Writes to the pool's own logger, or else to that of the worker that it serves. */
class PoolLogger implements Logger {
  own: Logger | undefined;
  lent = defaultLogger;
  readonly debug = this.method('debug');
  readonly info = this.method('info');
  readonly warn = this.method('warn');
  readonly error = this.method('error');

  private method(level: keyof Logger): LogMethod {
    return (fields, message) => (this.own ?? this.lent)[level](fields, message);
  }
}
