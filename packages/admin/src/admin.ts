import { checkOptions, toMillis } from '@drover/core';
import { CLIENT_OPTIONS, Connection, toClientSettings } from '@drover/redis';
import { Engine, OutboxRelay } from '@drover/engine';
import { pingPrimary, readServerFacts, readTime } from '@drover/engine/admin';
import { findOutdatedSchedules } from '@drover/engine/schedules';
import { createBlobs } from '@drover/engine/blobs';
import { createProducerOn } from '@drover/producer';
import { SingletonDirectory, toLockTargets } from '@drover/singleton';
import type { Admin, AdminOptions } from './api/admin.js';
import { Bulk } from './tasks/bulk.js';
import { examine } from './doctor.js';
import { createKeyAdmin } from './queues/keys.js';
import { createNodeAdmin } from './nodes.js';
import { createQueueAdmin } from './queues/queues.js';
import { createScheduleAdmin } from './schedules.js';
import { createSingletonAdmin } from './singletons.js';
import { createTaskAdmin } from './tasks/tasks.js';
import { createTokenAdmin } from './tokens.js';
import { createWorkflowAdmin } from './workflows.js';

export function createAdmin(options: AdminOptions = {}): Admin {
  checkOptions(options, [...CLIENT_OPTIONS, 'timeout', 'lockServers'], 'the options of createAdmin');
  const settings = toClientSettings(options);
  const { namespace, logger, allowEviction } = settings;
  const timeout = toMillis(options.timeout ?? '5s', 'timeout', 1);
  const lockTargets = options.lockServers === undefined ? [] : toLockTargets(options.lockServers);

  const engine = new Engine(settings, timeout);
  const lockServers = lockTargets.map((target) => new Connection({ target, logger, timeout, allowEviction }));
  const producer = createProducerOn(engine);
  const bulk = new Bulk(engine, new OutboxRelay(engine));
  const queues = createQueueAdmin(engine, bulk);

  return {
    namespace,
    queues,
    keys: createKeyAdmin(engine),
    tasks: createTaskAdmin(engine, producer, bulk),
    workflows: createWorkflowAdmin(engine),
    schedules: createScheduleAdmin(engine),
    nodes: createNodeAdmin(engine),
    singletons: createSingletonAdmin(new SingletonDirectory([engine.connection, ...lockServers], namespace)),
    blobs: createBlobs(engine),
    tokens: createTokenAdmin(engine),
    producer,
    time: async () => new Date(await readTime(engine)),
    ping: () => pingPrimary(engine),
    async doctor() {
      // It reports an evicting Redis among its findings, instead of being refused by it.
      const lenient = new Engine({ ...settings, allowEviction: true }, timeout);
      return examine(
        () => readServerFacts(lenient),
        () => createQueueAdmin(lenient, bulk).list(),
        () => findOutdatedSchedules(lenient),
      ).finally(() => lenient.close());
    },
    async close() {
      await producer.close();
      engine.close();
      for (const server of lockServers) server.close();
    },
  };
}
