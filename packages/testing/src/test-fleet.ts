import { randomUUID } from 'node:crypto';
import { createAdmin, type Admin } from '@drover/admin';
import { checkOptions, lifecycle, Routine, toMillis } from '@drover/core';
import { toClientSettings } from '@drover/redis';
import type { Deps, Duration, Producer, Startup } from '@drover/core';
import type { ClientOptions } from '@drover/redis';
import { Engine, HandOffRelay } from '@drover/engine';
import { createProducer } from '@drover/producer';
import { createWorker, type Worker, type WorkerOptions } from '@drover/worker';
import { Drainer, type DrainOptions } from './drainer.js';
import { startRedisServer } from './redis-server.js';
import { TimeSkipper } from './time-skipper.js';

export interface TestFleet {
  /** Spread into any `create…`, to put the application under test on the same Redis. */
  readonly options: Required<Pick<ClientOptions, 'redis' | 'namespace' | 'logger'>> &
    Pick<ClientOptions, 'allowEviction'>;
  readonly producer: Producer;
  readonly worker: Worker;
  readonly admin: Admin;
  /** Resolves when the worker has nothing left to do. Delays, backoffs, sleeps and holds are skipped, in the order that they end. */
  drain: (options?: DrainOptions) => Promise<void>;
  /** Moves the fleet's clock, and runs all that falls due on the way, schedules and expiry included. It is `drain({ advance })`. */
  advance: (by: Duration, options?: Pick<DrainOptions, 'timeout'>) => Promise<void>;
  /** The fleet's clock, which slots and workflows are on: the real time plus all that has been skipped. */
  now: () => Promise<Date>;
  stop(): Promise<void>;
}

const LOOK_FOR_SLOTS = 50;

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

  const skipper = new TimeSkipper(engine, handOffs);
  const drainer = new Drainer(engine, admin, handOffs, skipper);
  const align = () => drainer.alignSchedules();
  producer.enqueueEvery = followedBy(producer.enqueueEvery.bind(producer), align);
  admin.schedules.resume = followedBy(admin.schedules.resume.bind(admin.schedules), align);
  const worker = createWorker({
    scheduler: false,
    shutdownTimeout: '1s',
    ...given,
    ...options,
    middleware: [drainer.middleware, skipper.middleware, ...middleware],
  });
  defer(() => worker.stop());
  await worker.start();

  if (given.scheduler) {
    const runOnce = () => drainer.fireDueSlots();
    const leader = new Routine({ purpose: 'run the schedules', logger: engine.logger, every: LOOK_FOR_SLOTS, runOnce });
    leader.start();
    defer(() => void leader.stop());
  }

  async function advance(by: Duration, advanceOptions: Pick<DrainOptions, 'timeout'> = {}): Promise<void> {
    checkOptions(advanceOptions, ['timeout'], 'the options of advance');
    await drainer.drain({ ...advanceOptions, advance: toMillis(by, 'The time to advance by') });
  }

  const drain = (drainOptions?: DrainOptions) => drainer.drain(drainOptions);
  const now = async () => new Date(await skipper.now());
  return { options, producer, worker, admin, drain, advance, now };
}

function followedBy<Call extends (...args: never[]) => Promise<unknown>>(call: Call, next: () => Promise<void>): Call {
  return (async (...args) => {
    const result = await call(...args);
    await next();
    return result;
  }) as Call;
}
