import { once } from 'node:events';
import { DEFAULT_BACKOFF, hasCode, lifecycle, Routine, settlesWithin } from '@drover/core';
import type { ScheduleDefinition, Service } from '@drover/core';
import { TICK, type Engine } from '@drover/engine';
import { Contender, SCHEDULER_LEADER, type Courier } from '@drover/singleton';
import type { Registry } from 'prom-client';
import { checkSchedules, Declarer } from './declarer.js';
import { Leader } from './leader.js';
import { schedulerMetrics } from './metrics.js';

export interface SchedulerRoleOptions {
  schedules?: readonly ScheduleDefinition[];
  /** Whether to stand for leader. Schedules are declared either way. */
  lead: boolean;
  /** Whether it starts though it may not declare them, for lack of a secret. */
  waitsForSecret?: boolean;
  registry?: Registry;
  /** The leader's ttl in milliseconds. */
  lease?: number;
  maxDataSize?: number;
}

export interface SchedulerRole extends Service {
  readonly isLeader: boolean;
  /** Takes the place of the schedules declared so far. If one is invalid it rejects, and the old ones stand. */
  declare(schedules: readonly ScheduleDefinition[]): Promise<void>;
}

const DEFAULT_LEASE = 5000;
const PINGS_PER_LEASE = 5;
const CHECK_DECLARED = 3000;
/** The address at which those who stand for leader hear that the leader has stopped. */
const CANDIDATES = 'candidates';
const RESIGNATION_GRACE = 500;

/** The scheduler's work inside a process that has an engine. It uses only the engine's connections. */
export function createSchedulerRole(engine: Engine, options: SchedulerRoleOptions): SchedulerRole {
  const { lead, registry, maxDataSize, lease = DEFAULT_LEASE } = options;
  const { namespace, logger } = engine;
  let schedules = checkSchedules(options.schedules ?? []);
  let declarer: Declarer | undefined;
  let metrics: ReturnType<typeof schedulerMetrics> | undefined;

  const leader = new Leader(engine, (queue, pass) => metrics?.record(queue, pass));
  const ping = Math.ceil(lease / PINGS_PER_LEASE);
  const terms = { ttl: lease, ping, interval: 0, autoTouch: true, backoff: DEFAULT_BACKOFF, shutdownTimeout: ping };
  const courier = courierFor(engine, lease);
  const election = new Contender(
    {
      name: SCHEDULER_LEADER,
      namespace,
      logger,
      registry,
      allowEviction: engine.connection.allowEviction,
      cipher: engine.cipher,
      hasLockServers: false,
      courier,
      ...terms,
    },
    () => [engine.connection],
    (held) => leader.lead(held.lease.signal),
  ).on('run:started', () => logger.info({}, 'leading the schedules'));
  const isLeader = () => election.state === 'running';

  /** What an outage keeps from being registered now is registered later. */
  async function registerNow(next: Declarer): Promise<void> {
    await next.runOnce().catch((error: unknown) => {
      if (options.waitsForSecret && hasCode(error, 'NO_SECRET')) return;
      if (!hasCode(error, 'NOT_SENT', 'OUTCOME_UNKNOWN', 'REDIS_FULL')) throw error;
    });
  }

  async function resign(): Promise<void> {
    const wasLeader = isLeader();
    await election.stop();
    if (!wasLeader || !engine.connection.isReady) return;
    await settlesWithin(engine.notices.send(CANDIDATES, { type: 'resigned' }), RESIGNATION_GRACE);
  }

  const service = lifecycle(async ({ stopping, defer }) => {
    const stopped = once(stopping, 'abort');
    metrics = registry && schedulerMetrics(registry, isLeader, () => leader.overdue());
    defer(() => metrics?.close());
    defer(() => (declarer = undefined));
    declarer = await Declarer.prepare(engine, schedules, maxDataSize);
    await Promise.race([registerNow(declarer), stopped]);
    if (stopping.aborted) return;

    const runOnce = async () => declarer?.runOnce();
    const keeper = new Routine({
      purpose: 'register the declared schedules',
      logger,
      every: CHECK_DECLARED,
      timer: engine.errands.after,
      runOnce,
    });
    keeper.start(CHECK_DECLARED);
    defer(() => void keeper.stop());
    defer(engine.connection.onReady(() => keeper.wake()));
    if (!lead) return;
    const look = () => election.lookNow();
    defer(engine.notices.listen(CANDIDATES, { onNotice: look, onSubscribed: look }));
    defer(resign);
    await election.start();
  });

  return {
    ...service,
    get isLeader() {
      return isLeader();
    },
    async declare(next) {
      const prepared = await Declarer.prepare(engine, next, maxDataSize);
      if (declarer) await registerNow(prepared);
      schedules = [...next];
      declarer &&= prepared;
    },
  };
}

/** None for a lease that is too short to be touched only at the engine's ticks. */
function courierFor({ errands }: Engine, lease: number): Courier | undefined {
  if (lease < 2 * TICK) return undefined;
  return {
    every: Math.max(TICK, lease / 3),
    after: errands.after,
    read: (command, key) => errands.read(command, key),
    carry: (script) => errands.carryFirst(script),
  };
}
