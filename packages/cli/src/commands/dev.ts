import { dirname } from 'node:path';
import { lifecycle, messageOf, modulePath, type Logger, type Service, type Startup } from '@drover/core';
import { loadTaskModule } from '@drover/core/module-loader';
import type { Command } from 'commander';
import { connectionOf, shareRedisUrl } from '../connection.js';
import { EXIT } from '../failures.js';
import { flag, port, setting } from '../flags.js';
import { addCommand } from '../invocation.js';
import { startDevRedis } from '../services/dev-redis.js';
import { configOf, createModuleWorker, workerOptions, type WorkerFlags } from '../services/module-worker.js';
import { logOptions, openLog, serve } from '../services/serve.js';
import { createSourceWatcher } from '../services/source-watcher.js';
import { stopSignal } from '../signals.js';
import type { LogFlags } from '../terminal/logger.js';

interface Flags extends WorkerFlags, LogFlags {
  port?: number;
  redisPort?: number;
  watch: boolean;
}

export function addDevCommand(program: Command): void {
  addCommand(
    program,
    {
      usage: 'dev [module]',
      summary: 'run a private Redis, the dashboard and a worker that reloads as you edit',
      details:
        'It uses --redis or REDIS_URL if there is one. Otherwise the data stays in .drover/, and other drover commands ' +
        'in this folder find that Redis by themselves.',
      options: [
        setting('-p, --port <port>', "the dashboard's; 7420 by default, or a free one if that is taken", port),
        setting('--redis-port <port>', "the private Redis's; 6379 by default, or a free one if that is taken", port),
        flag('--no-watch', 'do not reload the module when a file changes'),
        ...workerOptions(),
        ...logOptions(),
      ],
      examples: ['dev tasks.ts', 'dev --port 8080 --redis-port 6400'],
    },
    async (flags: Flags, path: string | undefined) => {
      // Closing the terminal must not leave a Redis behind.
      const stopping = stopSignal(['SIGINT', 'SIGTERM', 'SIGHUP']);
      const logger = await openLog(flags);
      await serve(
        lifecycle((startup) => startAll(path, flags, logger, startup)),
        stopping,
        logger,
      );
    },
  );
}

async function startAll(path: string | undefined, flags: Flags, logger: Logger, startup: Startup): Promise<void> {
  const redis = flags.redis ?? (process.env.REDIS_URL || (await startRedis(flags, logger, startup)));
  shareRedisUrl({ ...flags, redis });
  const module = path === undefined ? undefined : await loadTaskModule(path);
  const connection = connectionOf({ ...flags, redis }, module && configOf(module));
  const { createServer } = await import('@drover/server');
  let server = createServer({ ...connection, port: flags.port, logger });
  startup.defer(() => server.stop());
  await server.start().catch((error: unknown) => {
    if (flags.port !== undefined || !/EADDRINUSE|in use/.test(messageOf(error))) throw error;
    server = createServer({ ...connection, port: 0, logger });
    return server.start();
  });

  if (path !== undefined && module) {
    const worker = await createModuleWorker(path, module, { ...flags, redis }, logger);
    await startWithin(startup, worker);
    const watcher = createSourceWatcher(dirname(modulePath(path)), logger, () => void worker.reload());
    if (flags.watch) await startWithin(startup, watcher);
  } else {
    const { createScheduler } = await import('@drover/scheduler');
    await startWithin(startup, createScheduler({ ...connection, logger }));
  }
  logger.info({ dashboard: server.url }, 'ready');
}

async function startRedis(flags: Flags, logger: Logger, { defer, stopping }: Startup): Promise<string> {
  const redis = await startDevRedis(flags.redisPort);
  defer(() => redis.stop());
  let ours = true;
  defer(() => (ours = false));
  void redis.exited.then(() => {
    if (!ours || stopping.aborted) return;
    logger.error({}, 'the private Redis ended');
    process.exit(EXIT.failed);
  });
  logger.info({ url: redis.url }, 'private Redis started');
  if (flags.redisPort === undefined && !redis.url.endsWith(':6379')) {
    logger.warn({}, `port 6379 is taken, so run your application with REDIS_URL=${redis.url}`);
  }
  return redis.url;
}

/** A start that is waiting for Redis gives up when the whole is stopped. */
async function startWithin({ defer, stopping }: Startup, service: Service): Promise<void> {
  if (stopping.aborted) return;
  let stopped: Promise<void> | undefined;
  const stop = () => (stopped ??= service.stop());
  defer(stop);
  stopping.addEventListener('abort', () => void stop().catch(() => {}));
  await service.start();
}
