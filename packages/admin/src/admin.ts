import { checkName, checkOptions, toMillis } from '@drover/core';
import { CLIENT_OPTIONS, Connection, toClientSettings } from '@drover/redis';
import { Engine, HandOffRelay, readFormat } from '@drover/engine';
import { pingPrimary, readTime } from '@drover/engine/admin';
import { createBlobs } from '@drover/engine/blobs';
import { LenientWatches, createProducerOn } from '@drover/producer';
import { toLockTargets } from '@drover/singleton';
import type { Admin, AdminOptions } from './api/admin.js';
import { audited, userAndHost, type Acting, type ActingAdmin } from './audit/audited.js';
import { AuditLog } from './audit/log.js';
import { Bulk } from './tasks/bulk.js';
import { examine } from './doctor.js';
import { createEncryptionAdmin } from './encryption.js';
import { createKeyAdmin } from './queues/keys.js';
import { createNodeAdmin } from './nodes.js';
import { createQueueAdmin } from './queues/queues.js';
import { createScheduleAdmin } from './schedules.js';
import { createSharedLimitAdmin } from './shared-limits.js';
import { createSingletonAdminOn } from './singletons.js';
import { reportStats } from './stats.js';
import { createTaskAdmin } from './tasks/tasks.js';
import { createTokenAdmin } from './tokens.js';
import { upgrade } from './upgrade.js';
import { createWorkflowAdmin } from './workflows/workflows.js';

export const ADMIN_OPTIONS = [...CLIENT_OPTIONS, 'timeout', 'lockServers', 'actor'] as const;

/** Gives an admin whose changes are recorded as those of one actor. All share their connections, and close together. */
export type AdminFor = (acting: Omit<Acting, 'actor'> & { actor?: string }) => ActingAdmin;

export function createAdmin(options: AdminOptions = {}): Admin {
  const { recordFanOut: _, ...admin } = openAdmin(options)({ via: 'program' });
  return admin;
}

export function openAdmin(options: AdminOptions): AdminFor {
  checkOptions(options, ADMIN_OPTIONS, 'the options of createAdmin');
  const ownName = options.actor === undefined ? userAndHost() : checkName(options.actor, 'actor');
  const settings = toClientSettings(options);
  const { namespace, logger, allowEviction } = settings;
  const timeout = toMillis(options.timeout ?? '5s', 'timeout', 1);
  const lockTargets = options.lockServers === undefined ? [] : toLockTargets(options.lockServers);

  const engine = new Engine(settings, timeout);
  const lockServers = lockTargets.map((target) => new Connection({ target, logger, timeout, allowEviction }));
  const producer = createProducerOn(engine);
  const lenientWatches = new LenientWatches(engine);
  const bulk = new Bulk(engine, new HandOffRelay(engine));
  const log = new AuditLog(engine);

  const admin: Admin = {
    namespace,
    queues: createQueueAdmin(engine, bulk),
    keys: createKeyAdmin(engine),
    sharedLimits: createSharedLimitAdmin(engine),
    tasks: createTaskAdmin(engine, producer, bulk, lenientWatches),
    workflows: createWorkflowAdmin(engine),
    schedules: createScheduleAdmin(engine),
    nodes: createNodeAdmin(engine),
    singletons: createSingletonAdminOn(engine, lockServers, namespace),
    blobs: createBlobs(engine),
    tokens: createTokenAdmin(engine),
    encryption: createEncryptionAdmin(engine),
    audit: { list: log.list },
    producer,
    stats: (query) => reportStats(engine, query),
    time: async () => new Date(await readTime(engine)),
    ping: () => pingPrimary(engine),
    format: () => readFormat(engine),
    upgrade: () => upgrade(engine),
    async doctor() {
      // It reports an evicting Redis among its findings, instead of being refused by it.
      const lenient = new Engine({ ...settings, allowEviction: true }, timeout);
      return examine(lenient).finally(() => lenient.close());
    },
    async close() {
      await Promise.all([producer.close(), lenientWatches.close()]);
      engine.close();
      for (const server of lockServers) server.close();
    },
  };
  // Whoever reaches a server without signing in is not the user who started it.
  const unnamed = (via: Acting['via']) => (via === 'server' ? `anonymous via ${ownName}` : ownName);
  return (acting) => audited(admin, engine, log, { ...acting, actor: acting.actor ?? unnamed(acting.via) });
}
