import type { MetricsOptions } from '@drover/core';
import type { Command } from 'commander';
import { connectionOf } from '../connection.js';
import { addCommand, type GlobalFlags } from '../invocation.js';
import { logOptions, metricsOptions, openLog, serve } from '../services/serve.js';
import { stopSignal } from '../signals.js';
import type { LogFlags } from '../terminal/logger.js';

export function addSchedulerCommand(program: Command): void {
  addCommand(
    program,
    {
      usage: 'scheduler',
      summary: 'turn schedules into tasks, and nothing else',
      details: 'Every worker stands for this role too, so it is needed only if they run with --no-scheduler.',
      options: [...metricsOptions(), ...logOptions()],
      examples: ['scheduler --metrics-port 9465'],
    },
    async (flags: GlobalFlags & MetricsOptions & LogFlags) => {
      const stopping = stopSignal();
      const logger = await openLog(flags);
      const { createScheduler } = await import('@drover/scheduler');
      const { metricsPort, metricsHost } = flags;
      const scheduler = createScheduler({ ...connectionOf(flags), metricsPort, metricsHost, logger });
      await serve(scheduler, stopping, logger);
    },
  );
}
