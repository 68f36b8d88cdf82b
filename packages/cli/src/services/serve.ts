import { once } from 'node:events';
import { deferred, surviveUncaught, toLogger, type Logger, type Service } from '@drover/core';
import type { Option } from 'commander';
import { EXIT } from '../failures.js';
import { port, setting } from '../flags.js';
import type { GlobalFlags } from '../invocation.js';
import { createLogger, LOG_FORMATS, LOG_LEVELS, type LogFlags } from '../terminal/logger.js';

export const logOptions = (): Option[] => [
  setting('--log-level <level>', 'info by default; warn leaves out the lines for each task').choices(LOG_LEVELS),
  setting('--log-format <format>', 'pretty on a terminal and json elsewhere, by default').choices(LOG_FORMATS),
];

export const metricsOptions = (): Option[] => [
  setting('--metrics-port <port>', 'serve /metrics, /healthz and /readyz', port),
  setting('--metrics-host <host>', 'the address for those; all interfaces by default'),
];

/** The log of a process that stays up. An error that nothing catches is written there too. */
export async function openLog(flags: LogFlags & GlobalFlags): Promise<Logger> {
  const logger = toLogger(await createLogger({ ...flags, logFormat: flags.json ? 'json' : flags.logFormat }));
  process.on('uncaughtExceptionMonitor', (err, origin) => logger.error({ err, origin }, 'crashed'));
  return logger;
}

/**
 * Runs a service until `stopping` aborts, which may be while it is still starting. An uncaught error stops it in the
 * same orderly way, so that one task's mistake does not cut the others short, and the command then fails.
 */
export async function serve(service: Service, stopping: AbortSignal, logger: Logger): Promise<void> {
  if (stopping.aborted) return;
  const crashed = deferred();
  surviveUncaught(() => {
    process.exitCode = EXIT.failed;
    crashed.resolve();
  });
  const asked = Promise.race([once(stopping, 'abort'), crashed.promise]);
  await Promise.race([service.start().then(() => asked), asked]);
  logger.info({ signal: stopping.reason }, 'stopping');
  await service.stop();
}
