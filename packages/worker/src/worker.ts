import { once } from 'node:events';
import { performance } from 'node:perf_hooks';
import { checkOptions, DroverError, Emitter, lifecycle, settlesWithin, startMonitorServer } from '@drover/core';
import type { Deps, Listenable, Service, Startup } from '@drover/core';
import { groupByQueue } from './claiming/queue-handlers.js';
import { Node } from './node.js';
import { checkCode, CODE_OPTIONS, toWorkerSettings } from './options.js';
import type { CheckedCode, WorkerCode, WorkerOptions, WorkerSettings } from './options.js';
import type { WorkerEvents } from './telemetry/events.js';
import { healthProblem, readinessProblem } from './telemetry/health.js';

export interface Worker extends Service, Listenable<WorkerEvents> {
  /** Its id as a node, while it runs. Each start has a new one. */
  readonly id: string | undefined;
  readonly name: string;
  /** The port of its metrics server, while that listens. */
  readonly metricsPort: number | undefined;
  /** Resolves once it is serving. It waits for a Redis that is unreachable, and rejects if Redis turns it away. */
  start(): Promise<void>;
  /** Stops claiming and lets its tasks end. At `shutdownTimeout` it aborts the rest and puts them back. */
  stop(): Promise<void>;
  /** Serves other code from now on. Running tasks end on the old; if this rejects, the old goes on serving. */
  reload(code: WorkerCode): Promise<void>;
}

/** The least time that `teardown` gets, even past the shutdown deadline. */
const MIN_TEARDOWN = 1000;

export function createWorker<Setup extends Deps = Deps>(options: WorkerOptions<Setup>): Worker {
  const settings = toWorkerSettings(options as unknown as WorkerOptions);
  const code = checkCode(options);
  // What can be refused without starting a pool is refused now.
  groupByQueue(code.handlers, [], settings);
  return new RestartableWorker(settings, code);
}

class RestartableWorker extends Emitter<WorkerEvents> implements Worker {
  readonly name: string;
  metricsPort: number | undefined;
  readonly #settings: WorkerSettings;
  readonly #service = lifecycle((startup) => this.#startUp(startup));
  #code: CheckedCode;
  #node: Node | undefined;
  #reloaded: Promise<unknown> = Promise.resolve();

  constructor(settings: WorkerSettings, code: CheckedCode) {
    super(settings.client.logger);
    this.name = settings.name;
    this.#settings = settings;
    this.#code = code;
  }

  get id(): string | undefined {
    return this.#node?.engine.id;
  }

  readonly start = () => this.#service.start();
  readonly stop = () => this.#service.stop();

  async reload(code: WorkerCode): Promise<void> {
    checkOptions(code, CODE_OPTIONS, 'the options of reload');
    const checked = checkCode(code);
    const reloading = this.#reloaded.then(async () => {
      if (this.#node?.state !== 'serving') {
        throw new DroverError('STOPPED', 'Only a worker that is running can be reloaded.');
      }
      await this.#node.reload(checked, this.#code);
      this.#code = checked;
      this.#settings.client.logger.info({ name: this.name }, 'worker reloaded');
    });
    this.#reloaded = reloading.catch(() => {});
    return reloading;
  }

  /** Reads top to bottom for a start, and its `defer`s bottom to top for a stop. */
  async #startUp({ stopping, defer }: Startup): Promise<void> {
    const settings = this.#settings;
    const { logger } = settings.client;
    const node = (this.#node = new Node(settings, this));
    const identity = { id: node.engine.id, name: this.name };
    let deadline = 0;
    let hasStarted = false;
    stopping.addEventListener('abort', () => (deadline = performance.now() + settings.shutdownTimeout));

    defer(() => {
      this.#node = undefined;
      if (!hasStarted) return;
      logger.info(identity, 'worker stopped');
      this.emit('worker:stopped', identity);
    });
    // The probes answer until the node has closed, and the node is closed even if their server cannot start.
    const closeMonitor: (() => unknown)[] = [];
    defer(() => Promise.all(closeMonitor.map((close) => close())));
    defer(() => node.close(deadline));
    await this.#monitor(node, closeMonitor);

    const settingUp = Promise.resolve(settings.setup?.()).then((deps) => deps ?? {});
    if (!stopping.aborted) await Promise.race([settingUp, once(stopping, 'abort')]);
    if (stopping.aborted && !(await settlesWithin(settingUp, deadline - performance.now()))) {
      // It has outlasted the stop. Whatever it opens later is still closed.
      settingUp.then((deps) => this.#tearDown(deps, MIN_TEARDOWN)).catch(() => {});
      return;
    }
    const deps = await settingUp;
    defer(() => this.#tearDown(deps, Math.max(deadline - performance.now(), MIN_TEARDOWN)));
    defer(() => node.drain(deadline));
    await node.start(this.#code, deps, stopping);

    hasStarted = true;
    const started = {
      ...identity,
      queues: node.served.queues.map(({ queue }) => queue),
      concurrency: node.slots.limit,
    };
    logger.info({ ...started, metricsPort: this.metricsPort }, 'worker started');
    this.emit('worker:started', started);
  }

  async #monitor(node: Node, closers: (() => unknown)[]): Promise<void> {
    const { metricsPort: port, metricsHost: host, client } = this.#settings;
    if (!node.metrics || !client.registry) return;
    closers.push(node.metrics.reportLoad(node.slots, node.activeRuns));
    if (port === undefined) return;
    const server = await startMonitorServer({
      port,
      host,
      registry: client.registry,
      health: () => healthProblem(node),
      readiness: () => readinessProblem(node),
    });
    this.metricsPort = server.port;
    closers.push(server.close, () => (this.metricsPort = undefined));
  }

  async #tearDown(deps: Deps, timeout: number): Promise<void> {
    const { teardown, client } = this.#settings;
    const done = Promise.resolve()
      .then(() => teardown?.(deps))
      .catch((err: unknown) => client.logger.error({ err }, 'teardown failed'));
    if (!(await settlesWithin(done, timeout))) client.logger.warn({}, 'teardown did not finish within shutdownTimeout');
  }
}
