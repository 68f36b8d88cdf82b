import { performance } from 'node:perf_hooks';
import { randomUUID } from 'node:crypto';
import { createAdmin, type Admin, type QueueReport } from '@drover/admin';
import { checkOptions, DroverError, formatDuration, lifecycle, pause, toMillis } from '@drover/core';
import { toClientSettings } from '@drover/redis';
import type { Deps, Duration, Middleware, Producer, Startup } from '@drover/core';
import type { ClientOptions } from '@drover/redis';
import { Engine, HandOffRelay, hasPendingHandOffs, tendAllFanOuts } from '@drover/engine';
import { createProducer } from '@drover/producer';
import { createWorker, type Worker, type WorkerOptions } from '@drover/worker';
import { findHolds } from './holds-in-force.js';
import { startRedisServer } from './redis-server.js';
import { TimeSkipper } from './time-skipper.js';

export interface DrainOptions {
  /** Skip exactly this much time, and leave what is due later. By default, as much as it takes. */
  advance?: Duration;
  /** The real time after which `drain` gives up with `TIMEOUT`. 30 seconds by default. */
  timeout?: Duration;
}

export interface TestFleet {
  /** Spread into any `create…`, to put the application under test on the same Redis. */
  readonly options: Required<Pick<ClientOptions, 'redis' | 'namespace' | 'logger'>> &
    Pick<ClientOptions, 'allowEviction'>;
  readonly producer: Producer;
  readonly worker: Worker;
  readonly admin: Admin;
  /** Resolves when the worker has nothing left to do. Delays, backoffs, sleeps and holds are skipped, in the order that they end. */
  drain(options?: DrainOptions): Promise<void>;
  stop(): Promise<void>;
}

const POLL_PERIOD = 5;

/** Starts a worker on a Redis of its own. With `redis`, it uses that server, under a new namespace. */
export async function startTestFleet<Setup extends Deps = Deps>(options: WorkerOptions<Setup>): Promise<TestFleet> {
  let parts: Omit<TestFleet, 'stop'> | undefined;
  const service = lifecycle(async (startup) => void (parts = await assemble(options, startup)));
  await service.start();
  return { ...(parts as Omit<TestFleet, 'stop'>), stop: () => service.stop() };
}

async function assemble<Setup extends Deps>(given: WorkerOptions<Setup>, { defer }: Startup) {
  let { redis } = given;
  if (redis === undefined) {
    const server = await startRedisServer();
    defer(() => server.stop('SIGKILL'));
    redis = server.url;
  }
  const { namespace = `test-${randomUUID().slice(0, 8)}`, logger = false, middleware = [] } = given;
  const options = { redis, namespace, logger, allowEviction: given.allowEviction, encryption: given.encryption };
  const engine = new Engine(toClientSettings(options), 30_000);
  defer(() => engine.close());
  const handOffs = new HandOffRelay(engine);
  defer(() => handOffs.idle());
  const admin = createAdmin({ ...options, timeout: '30s' });
  defer(() => admin.close());
  const producer = createProducer({ ...options, timeout: '30s', maxDataSize: given.maxDataSize });
  defer(() => producer.close());

  const skipper = new TimeSkipper(engine, admin);
  let turns = 0;
  const countTurns: Middleware = (_, next) => (turns++, next());
  const worker = createWorker({
    scheduler: false,
    shutdownTimeout: '1s',
    ...given,
    ...options,
    middleware: [countTurns, skipper.middleware, ...middleware],
  });
  defer(() => worker.stop());
  await worker.start();

  /** The queues that the worker can make progress in, and whether any of them has work. */
  async function survey() {
    const queues = (await admin.queues.list()).filter(({ paused, nodes }) => !paused && nodes.length > 0);
    const areBusy = await Promise.all(queues.map(isBusy));
    return { served: queues, busy: queues.filter((_, index) => areBusy[index]).map(({ name }) => name) };
  }

  async function isBusy(queue: QueueReport): Promise<boolean> {
    const { waiting, running } = queue.counts;
    return running > 0 || (waiting > 0 && waiting > (await findHolds(admin, queue)).stopped);
  }

  const isIdle = async () => (await survey()).busy.length === 0;

  async function drain(drainOptions: DrainOptions = {}): Promise<void> {
    checkOptions(drainOptions, ['advance', 'timeout'], 'the options of drain');
    const { advance, timeout = '30s' } = drainOptions;
    const patience = toMillis(timeout, 'timeout', 1);
    const deadline = performance.now() + patience;
    const limit = advance === undefined ? Infinity : toMillis(advance, 'advance') + (await skipper.now());
    for (;;) {
      const turnsBefore = turns;
      const { served, busy } = await survey();
      // The last child's end may not have reached its fan-out yet.
      if (busy.length === 0) await tendAllFanOuts(engine, handOffs.tender);
      // The queues are not read at one instant, and a call or a child's end may be on its way between two of them.
      const isQuiet = busy.length === 0 && !(await hasPendingHandOffs(engine)) && (await isIdle());
      if (!isQuiet || turns !== turnsBefore) await pause(POLL_PERIOD);
      else if (!(await skipper.skip(served, limit)) && turns === turnsBefore && (await isIdle())) return;
      if (performance.now() < deadline) continue;
      const cause = busy.length > 0 ? `Tasks are waiting or running in: ${busy.join(', ')}.` : 'Tasks keep coming due.';
      const advice = 'For work that never ends, pass advance. For slow work, raise timeout.';
      throw new DroverError(
        'TIMEOUT',
        `The queues did not drain within ${formatDuration(patience)}. ${cause} ${advice}`,
      );
    }
  }

  return { options, producer, worker, admin, drain };
}
