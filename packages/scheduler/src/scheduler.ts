import { once } from 'node:events';
import { checkMetricsOptions, checkOptions, isUnanswered, lifecycle, startMonitorServer, toMillis } from '@drover/core';
import type { Duration, MetricsOptions, ScheduleDefinition, Service } from '@drover/core';
import { Engine } from '@drover/engine';
import { CLIENT_OPTIONS, toClientSettings, type ClientOptions } from '@drover/redis';
import { Registry } from 'prom-client';
import { checkSchedules } from './declarer.js';
import { createSchedulerRole, type SchedulerRole } from './role.js';

export interface SchedulerOptions extends ClientOptions, MetricsOptions {
  /** Registered at the start, and again if Redis comes back empty. */
  schedules?: readonly ScheduleDefinition[];
  /** A leader that dies is replaced within this. Five seconds by default. */
  lease?: Duration;
}

export interface Scheduler extends Service {
  readonly isLeader: boolean;
  /** The port that it listens on while it runs, if it was given one. */
  readonly metricsPort: number | undefined;
}

const OPTIONS = ['schedules', 'lease', 'metricsPort', 'metricsHost', ...CLIENT_OPTIONS];
const MIN_LEASE = 100;

/** Turns recurring definitions into tasks, as every worker does too. `start()` waits for Redis. */
export function createScheduler(options: SchedulerOptions = {}): Scheduler {
  checkOptions(options, OPTIONS, 'the options of createScheduler');
  const settings = toClientSettings(options);
  const schedules = checkSchedules(options.schedules ?? []);
  const lease = options.lease === undefined ? undefined : toMillis(options.lease, 'lease', MIN_LEASE);
  const { metricsPort: port, metricsHost: host } = checkMetricsOptions(options);
  const registry = settings.registry ?? (port === undefined ? undefined : new Registry());
  let role: SchedulerRole | undefined;
  let metricsPort: number | undefined;

  const service = lifecycle(async ({ stopping, defer }) => {
    const stopped = once(stopping, 'abort');
    const engine = new Engine(settings);
    defer(() => engine.close());
    defer(() => (role = metricsPort = undefined));
    let started = false;
    if (port !== undefined && registry) {
      const readiness = () => {
        // A demoted Redis accepts connections, so being connected is not enough.
        if (!engine.connection.isReady || engine.connection.isDown) return 'Redis is unreachable';
        return started ? undefined : 'starting';
      };
      const monitor = await startMonitorServer({ port, host, registry, health: () => undefined, readiness });
      defer(monitor.close);
      metricsPort = monitor.port;
    }
    await Promise.race([reachRedis(engine), stopped]);
    if (stopping.aborted) return;

    const current = (role = createSchedulerRole(engine, { schedules, lead: true, registry, lease }));
    defer(() => current.stop());
    await Promise.race([current.start(), stopped]);
    started = true;
    if (!stopping.aborted) engine.logger.info({ metricsPort }, 'scheduler started');
  });

  return {
    ...service,
    get isLeader() {
      return role?.isLeader ?? false;
    },
    get metricsPort() {
      return metricsPort;
    },
  };
}

async function reachRedis({ queues, connection }: Engine): Promise<void> {
  while (!connection.isClosed) {
    try {
      return await queues.checkCompatibility();
    } catch (error) {
      if (connection.isRejected || !isUnanswered(error)) throw error;
    }
  }
}
