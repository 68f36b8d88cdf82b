import { performance } from 'node:perf_hooks';
import { hostname } from 'node:os';
import { productVersion, Routine } from '@drover/core';
import { removeNode, sendHeartbeat, type NodeHeartbeat } from '@drover/engine';
import type { ServedQueues } from '../claiming/served-queues.js';
import type { ActiveRuns, NodeParts } from '../running/active-runs.js';

const LONGEST_PERIOD = 2000;
const MAX_TASKS_LISTED = 100;

/** Reports this node, learns an operator's concurrency for it, and notices when Redis has lost its data. */
export class Heartbeat {
  isStopping = false;
  private readonly routine: Routine;
  private readonly period: number;
  private readonly startedAt = performance.now();
  private readonly version = productVersion();
  private catalogued: unknown;
  private hasBeaten = false;

  constructor(
    private readonly parts: NodeParts,
    private readonly activeRuns: ActiveRuns,
    private readonly served: ServedQueues,
  ) {
    this.period = Math.min(parts.settings.lease / 3, LONGEST_PERIOD);
    this.routine = new Routine({
      purpose: 'send a heartbeat',
      logger: parts.engine.logger,
      every: this.period,
      runOnce: () => this.runOnce(),
    });
  }

  start(): void {
    this.routine.start(this.period);
  }

  wake(): void {
    this.routine.wake();
  }

  /** Ends the beats and removes the node's record. */
  async stop(): Promise<void> {
    await this.routine.stop();
    await removeNode(this.parts.engine, this.parts.engine.id);
  }

  async runOnce(): Promise<void> {
    const { engine, settings, slots, loop } = this.parts;
    const { queues } = this.served;
    const serves =
      this.catalogued === queues
        ? undefined
        : queues.flatMap((handlers) => [...handlers.byName.values()].map((handler) => handler.settings));
    const { known, concurrency = settings.concurrency } = await sendHeartbeat(
      engine,
      this.report(),
      Math.max(settings.lease, 3 * this.period),
      serves,
    );
    this.catalogued = queues;

    if (concurrency !== slots.limit) {
      engine.logger.info({ concurrency }, 'worker concurrency changed');
      slots.limit = concurrency;
      loop.onCapacity();
      this.wake();
    }
    if (!known && this.hasBeaten) {
      this.catalogued = undefined;
      this.wake();
    }
    this.hasBeaten = true;
    await this.served.confirmQueues(!known);
  }

  private report(): NodeHeartbeat {
    const { settings, slots, reporter } = this.parts;
    const running = [...this.activeRuns.runs].filter((run) => run.phase !== 'ended');
    const byQueue = new Map<string, number>();
    for (const { claim } of running) byQueue.set(claim.shard.queue, (byQueue.get(claim.shard.queue) ?? 0) + 1);
    return {
      name: settings.name,
      host: hostname(),
      pid: process.pid,
      version: this.version,
      concurrency: slots.limit,
      configuredConcurrency: settings.concurrency,
      running: running.length,
      runningTasks: running.slice(0, MAX_TASKS_LISTED).map((run) => run.id),
      queues: this.served.queues.map(({ queue, byName }) => ({
        name: queue,
        tasks: [...byName.keys()],
        running: byQueue.get(queue) ?? 0,
        ...reporter.tally(queue),
      })),
      pools: this.served.describePools(),
      poolsDown: this.served.poolsDown(),
      workflows: this.served.queues.flatMap(({ queue, byName }) =>
        [...byName].flatMap(
          ([
            task,
            {
              settings: { versions },
            },
          ]) => (versions ? { queue, task, versions: versions.map(({ version }) => version) } : []),
        ),
      ),
      schedules: this.served.schedules.map(({ queue, name }) => ({ queue, name })),
      rss: process.memoryUsage.rss(),
      uptime: Math.round(performance.now() - this.startedAt),
      stopping: this.isStopping,
    };
  }
}
