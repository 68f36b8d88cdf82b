import { once } from 'node:events';
import type { Logger, Service } from '@drover/core';
import type { Option } from 'commander';
import { port, setting } from '../flags.js';
import type { GlobalFlags } from '../invocation.js';
import { createLogger, LOG_FORMATS, LOG_LEVELS, type LogFlags } from '../terminal/logger.js';

export interface MetricsFlags {
  metricsPort?: number;
  metricsHost?: string;
}

export const logOptions = (): Option[] => [
  setting('--log-level <level>', 'info by default; warn leaves out the lines for each task').choices(LOG_LEVELS),
  setting('--log-format <format>', 'pretty on a terminal and json elsewhere, by default').choices(LOG_FORMATS),
];

export const metricsOptions = (): Option[] => [
  setting('--metrics-port <port>', 'serve /metrics, /healthz and /readyz', port),
  setting('--metrics-host <host>', 'the address for those; all interfaces by default'),
];

/** The log of a process that stays up. A crash is written there too, before Node prints it and exits. */
export async function openLog(flags: LogFlags & GlobalFlags): Promise<Logger> {
  const logger = await createLogger({ ...flags, logFormat: flags.json ? 'json' : flags.logFormat });
  process.on('uncaughtExceptionMonitor', (err) => logger.error({ err }, 'crashed'));
  return logger;
}

/** Runs a service until `stopping` aborts, which may be while it is still starting. */
export async function serve(service: Service, stopping: AbortSignal, logger: Logger): Promise<void> {
  if (stopping.aborted) return;
  const asked = once(stopping, 'abort');
  await Promise.race([service.start().then(() => asked), asked]);
  logger.info({ signal: stopping.reason }, 'stopping');
  await service.stop();
}
