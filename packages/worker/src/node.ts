import { performance } from 'node:perf_hooks';
import { isUnanswered, pause, Routine, settlesWithin, type Deps, type Emitter, type Producer } from '@drover/core';
import { Engine, HandOffRelay, type ExchangeReply, type Notice } from '@drover/engine';
import { LeaseGuard } from '@drover/engine/leases/guard';
import { createBlobs, sweepBlobs } from '@drover/engine/blobs';
import { createProducerOn } from '@drover/producer';
import { createSchedulerRole } from '@drover/scheduler';
import { ServedQueues } from './claiming/served-queues.js';
import { ClaimLoop } from './claiming/claim-loop.js';
import { CrashWatch } from './running/crash-watch.js';
import type { WorkerEvents } from './telemetry/events.js';
import type { ShardState } from './claiming/shard-state.js';
import { Heartbeat } from './background/heartbeat.js';
import { ActiveRuns, type NodeParts } from './running/active-runs.js';
import { LeaseRenewer } from './background/lease-renewer.js';
import { WorkerMetrics } from './telemetry/metrics.js';
import type { CheckedCode, WorkerSettings } from './options.js';
import { Reporter } from './telemetry/reporter.js';
import { Slots } from './claiming/slots.js';
import { TaskStarter } from './running/task-starter.js';
import { Sweeper } from './background/sweeper.js';
import { Trimmer } from './background/trimmer.js';

const BLOB_SWEEP_PERIOD = 10_000;
/** The least time that the last calls get, even past the deadline, if Redis is reachable. */
const LAST_CALLS = 500;

/** One life of a worker, from `start` to `stop`: its parts, and the order in which they begin and end. */
export class Node {
  readonly engine: Engine;
  readonly parts: NodeParts;
  readonly activeRuns: ActiveRuns;
  readonly renewer: LeaseRenewer;
  readonly served: ServedQueues;
  state: 'starting' | 'serving' | 'stopping' = 'starting';
  private readonly services;
  private readonly producer: Producer;
  private readonly handOffs: HandOffRelay;
  private readonly starter: TaskStarter;
  private readonly heartbeat: Heartbeat;
  private readonly sweeper: Sweeper;
  private readonly blobSweeper: Routine;
  private readonly crashWatch = new CrashWatch();
  private scheduler: ReturnType<typeof createSchedulerRole> | undefined;
  private schedulerStopped: Promise<unknown> | undefined;
  private onDrained: (() => void) | undefined;
  private isIdle = false;

  constructor(
    private readonly settings: WorkerSettings,
    private readonly events: Emitter<WorkerEvents>,
  ) {
    const { client, lease, maxDataSize } = settings;
    const engine = (this.engine = new Engine(client));
    const metrics = client.registry && new WorkerMetrics(client.registry);
    const slots = new Slots(settings.concurrency);
    const guard = new LeaseGuard(engine, lease);
    const loop = new ClaimLoop(engine, slots, {
      onClaims: (shardState, claims, leasedAt) => {
        this.isIdle = false;
        this.starter.accept(shardState, claims, leasedAt);
      },
      onReply: (shardState, reply) => this.onReply(shardState, reply),
      onPass: () => this.onPass(),
    });
    // Nothing is claimed until an operator's limit for this node is known.
    loop.holds++;
    const reporter = new Reporter(client.logger, events, metrics);
    const trimmer = new Trimmer(engine, metrics, loop);
    this.parts = {
      engine,
      settings,
      guard,
      slots,
      loop,
      reporter,
      trimmer,
      checkLeases: (runs) => this.renewer.check(runs),
    };

    this.producer = createProducerOn(engine, { maxDataSize });
    this.handOffs = new HandOffRelay(engine);
    this.activeRuns = new ActiveRuns(this.parts);
    this.services = {
      // It is the worker's, so a handler cannot close it.
      producer: { ...this.producer, close: async () => {} },
      deps: {} as Deps,
      maxDataSize,
      blobsFor: (taskId: string) => createBlobs(engine, { taskId }),
      suspend: this.activeRuns.suspend.bind(this.activeRuns),
    };
    this.starter = new TaskStarter(this.parts, this.activeRuns, this.services);
    this.served = new ServedQueues(this.parts, this.handOffs);
    this.renewer = new LeaseRenewer(engine, guard, this.activeRuns, lease);
    this.heartbeat = new Heartbeat(this.parts, this.activeRuns, this.served);
    this.sweeper = new Sweeper({ engine, loop, handOffs: this.handOffs, metrics, lease });
    this.blobSweeper = new Routine({
      purpose: 'sweep blobs',
      logger: client.logger,
      every: BLOB_SWEEP_PERIOD,
      runOnce: () => sweepBlobs(engine),
    });
  }

  /** Waits for Redis for as long as it takes, unless Redis turns this worker away. */
  async start(code: CheckedCode, deps: Deps, stopping: AbortSignal): Promise<void> {
    const { engine, settings } = this;
    this.services.deps = deps;
    this.renewer.start();
    this.crashWatch.start();
    const queues = await this.served.prepare(code);
    this.scheduler = createSchedulerRole(engine, {
      schedules: code.schedules,
      lead: settings.scheduler,
      registry: settings.client.registry,
      maxDataSize: settings.maxDataSize,
    });
    await this.persist(stopping, async () => {
      await engine.queues.checkCompatibility();
      await this.served.serve(queues, code.schedules);
      await this.heartbeat.runOnce();
      await this.scheduler?.start();
    });
    this.served.retirePools(code.pools);

    engine.notices.listen(engine.id, {
      onNotice: (notice) => this.onNotice(notice),
      onSubscribed: () => this.catchUp(),
    });
    engine.connection.onReady(() => this.catchUp());
    this.heartbeat.start();
    this.sweeper.start();
    this.blobSweeper.start(BLOB_SWEEP_PERIOD * Math.random());
    this.state = 'serving';
    this.parts.loop.holds--;
    this.parts.loop.schedule();
  }

  /** If it rejects, the old code is still serving. */
  async reload(code: CheckedCode, previous: CheckedCode): Promise<void> {
    try {
      const queues = await this.served.prepare(code);
      await this.scheduler?.declare(code.schedules);
      await this.served.serve(queues, code.schedules);
    } catch (error) {
      this.served.retirePools(previous.pools);
      await this.scheduler?.declare(previous.schedules).catch(() => {});
      throw error;
    }
    this.starter.flushBatches();
    this.served.retirePools(code.pools);
    this.heartbeat.wake();
  }

  /** Stops claiming, lets running tasks end, and just before `deadline` puts back those that have not. */
  async drain(deadline: number): Promise<void> {
    const { loop } = this.parts;
    const left = () => deadline - performance.now();
    const since = performance.now();
    this.state = 'stopping';
    loop.holds++;
    this.starter.stop();
    this.sweeper.stop();
    void this.blobSweeper.stop();
    this.schedulerStopped = this.scheduler?.stop().catch(() => {});
    this.heartbeat.isStopping = true;
    this.heartbeat.wake();
    void loop.stopListening();

    const drained = new Promise<void>((resolve) => (this.onDrained = resolve));
    loop.schedule();
    if (await settlesWithin(drained, left() - Math.min(1000, this.settings.shutdownTimeout / 10))) return;
    this.crashWatch.endSuspects(this.activeRuns, since);
    this.activeRuns.putBackAll();
    await settlesWithin(drained, this.engine.connection.isReady ? Math.max(left(), LAST_CALLS) : left());
  }

  /** Says goodbye if Redis is there to hear it, and lets go of everything. */
  async close(deadline: number): Promise<void> {
    const { engine, parts } = this;
    const left = () => Math.max(0, deadline - performance.now());
    const goodbyes = Promise.allSettled([
      this.producer.close(),
      this.handOffs.idle(),
      parts.trimmer.flush(),
      this.heartbeat.stop(),
      this.schedulerStopped,
    ]);
    const poolsStopped = this.served.stopPools(left());
    if (engine.connection.isReady) await settlesWithin(goodbyes, Math.max(Math.min(left(), 5000), LAST_CALLS));
    this.renewer.stop();
    this.crashWatch.stop();
    parts.loop.close();
    engine.close();
    await Promise.all([parts.guard.close(), poolsStopped]);
  }

  private async persist(stopping: AbortSignal, work: () => Promise<void>): Promise<void> {
    const { connection } = this.engine;
    const giveUp = () => connection.close();
    stopping.addEventListener('abort', giveUp);
    try {
      for (;;) {
        stopping.throwIfAborted();
        try {
          return await work();
        } catch (error) {
          if (connection.isRejected || !isUnanswered(error)) throw error;
          await pause(100, stopping);
        }
      }
    } finally {
      stopping.removeEventListener('abort', giveUp);
    }
  }

  /** After a reconnect, reads whatever a notice might have said meanwhile. */
  private catchUp(): void {
    this.renewer.checkAll();
    this.heartbeat.wake();
    for (const shardState of this.parts.loop.shardStates) this.parts.loop.wake(shardState);
  }

  private onNotice(notice: Notice): void {
    if (notice.type === 'limit') this.heartbeat.wake();
    if (notice.type !== 'cancel' && notice.type !== 'message') return;
    for (const run of this.activeRuns.runs) {
      if (run.claim.jobId === notice.jobId && run.claim.shard.own === notice.shard) {
        this.activeRuns.onStatus(run, notice.type);
      }
    }
  }

  private onReply(shardState: ShardState, { status, posted, droppedFailed }: ExchangeReply): void {
    if (status === 'unconfigured') this.served.redeclare(shardState);
    if (posted) void this.handOffs.relay(shardState.shard);
    if (droppedFailed > 0)
      this.parts.reporter.metrics?.droppedFailed.inc({ queue: shardState.shard.queue }, droppedFailed);
  }

  private onPass(): void {
    const { loop } = this.parts;
    this.starter.onPass();
    if (this.activeRuns.runs.size > 0) return;
    // With Redis away and no task held, there is nothing to wait for.
    if (loop.isQuiet || !this.engine.connection.isReady) this.onDrained?.();
    if (this.isIdle || this.state !== 'serving' || !loop.isQuiet || loop.hasWork) return;
    this.isIdle = true;
    this.engine.logger.info({ name: this.settings.name }, 'worker idle');
    this.events.emit('worker:idle', { id: this.engine.id, name: this.settings.name });
  }
}
