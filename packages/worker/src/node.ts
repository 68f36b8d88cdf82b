import { performance } from 'node:perf_hooks';
import { isUnanswered, pause, Routine, settlesWithin, type Deps, type Emitter, type Producer } from '@drover/core';
import { ALL_WORKERS, Engine, HandOffRelay, TICK, type Notice } from '@drover/engine';
import { sweepBlobs } from '@drover/engine/blobs';
import { LeaseGuard } from '@drover/engine/leases/guard';
import { createProducerOn } from '@drover/producer';
import { createSchedulerRole } from '@drover/scheduler';
import { Heartbeat } from './background/heartbeat.js';
import { LeaseRenewer } from './background/lease-renewer.js';
import { StatsWriter } from './background/stats-writer.js';
import { Sweeper } from './background/sweeper.js';
import { Trimmer } from './background/trimmer.js';
import { ClaimLoop } from './claiming/claim-loop.js';
import { Rouser } from './claiming/rouser.js';
import { Permits } from './claiming/permits.js';
import { Prefetch } from './claiming/prefetch.js';
import { ServedQueues } from './claiming/served-queues.js';
import { Slots } from './claiming/slots.js';
import type { CheckedCode, WorkerSettings } from './options.js';
import { ActiveRuns } from './running/active-runs.js';
import { CrashWatch } from './running/crash-watch.js';
import { Holds } from './running/holds.js';
import type { ContextServices } from './running/port.js';
import { TaskStarter } from './running/task-starter.js';
import type { WorkerEvents } from './telemetry/events.js';
import { WorkerMetrics } from './telemetry/metrics.js';
import { Reporter } from './telemetry/reporter.js';

const BLOB_SWEEP_PERIOD = 10_000;
/** The least time that the last calls get, even past the deadline, if Redis is reachable. */
const LAST_CALLS = 500;

/** One life of a worker, from `start` to `stop`: its parts, and the order in which they begin and end. */
export class Node {
  state: 'starting' | 'serving' | 'stopping' = 'starting';
  readonly engine: Engine;
  readonly metrics: WorkerMetrics | undefined;
  readonly slots: Slots;
  readonly loop: ClaimLoop;
  readonly served: ServedQueues;
  readonly activeRuns: ActiveRuns;
  private readonly guard: LeaseGuard;
  private readonly handOffs: HandOffRelay;
  private readonly producer: Producer;
  private readonly services: ContextServices;
  private readonly starter: TaskStarter;
  private readonly rouser: Rouser;
  private readonly trimmer: Trimmer;
  private readonly renewer: LeaseRenewer;
  private readonly heartbeat: Heartbeat;
  private readonly stats: StatsWriter;
  private readonly sweeper: Sweeper;
  private readonly blobSweeper: Routine;
  private readonly crashWatch = new CrashWatch();
  private scheduler: ReturnType<typeof createSchedulerRole> | undefined;
  private schedulerStopped: Promise<unknown> | undefined;
  private isIdle = false;

  /** Each part is given only parts that stand above it. */
  constructor(
    readonly settings: WorkerSettings,
    private readonly events: Emitter<WorkerEvents>,
  ) {
    const { client, lease, maxDataSize } = settings;
    const engine = (this.engine = new Engine(client));
    const metrics = (this.metrics = client.registry && new WorkerMetrics(client.registry));
    const guard = (this.guard = new LeaseGuard(engine, lease));
    const handOffs = (this.handOffs = new HandOffRelay(engine));
    this.producer = createProducerOn(engine, { maxDataSize });

    const slots = (this.slots = new Slots(settings.concurrency));
    const prefetch = new Prefetch(settings, slots);
    const permits = new Permits(engine, guard, lease);
    const loop = (this.loop = new ClaimLoop(engine, slots, prefetch, permits, handOffs, metrics));
    this.served = new ServedQueues(engine, settings, loop, guard, handOffs, metrics);
    this.rouser = new Rouser(engine, slots, loop);

    this.stats = new StatsWriter(engine, settings.name, this.served);
    const reporter = new Reporter(client.logger, events, metrics, this.stats);
    this.trimmer = new Trimmer(engine, metrics, loop);
    const holds = new Holds(engine, loop);
    this.activeRuns = new ActiveRuns(
      engine,
      settings,
      slots,
      prefetch.pace,
      loop,
      guard,
      reporter,
      this.trimmer,
      holds,
    );
    // The producer is the worker's, so a handler cannot close it.
    const producer = { ...this.producer, close: async () => {} };
    this.services = { engine, activeRuns: this.activeRuns, holds, producer, deps: {} as Deps, maxDataSize };
    this.starter = new TaskStarter(engine, settings, slots, prefetch, loop, this.activeRuns, this.services);
    holds.onShardHeld = (own) => this.starter.prefetched.recallFrom(own);

    this.renewer = new LeaseRenewer(engine, guard, this.activeRuns, loop.shardStates, lease);
    this.heartbeat = new Heartbeat(engine, settings, slots, loop, this.activeRuns, this.served, reporter);
    this.heartbeat.onBeat = () => this.stats.wake();
    this.sweeper = new Sweeper(engine, loop, handOffs, metrics, lease);
    this.blobSweeper = new Routine({
      purpose: 'sweep blobs',
      logger: client.logger,
      every: BLOB_SWEEP_PERIOD,
      timer: engine.errands.after,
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
      waitsForSecret: true,
      registry: settings.client.registry,
      maxDataSize: settings.maxDataSize,
    });
    await this.retryUntilAnswered(stopping, async () => {
      await engine.queues.checkCompatibility();
      // One that encrypts marks the namespace before it writes any result.
      if (engine.gate.hasSecret) await engine.gate.admit();
      await this.served.serve(queues, code.schedules);
      await this.heartbeat.runOnce();
      await this.scheduler?.start();
    });
    this.served.retirePools(code.pools);
    await Promise.all([this.guard.ready(stopping), this.stats.noteFirstBacklogs()]);
    stopping.throwIfAborted();

    const onNotice = (notice: Notice) => this.onNotice(notice);
    engine.notices.listen(engine.id, { onNotice, onSubscribed: () => this.catchUp() });
    engine.notices.listen(ALL_WORKERS, { onNotice, onSubscribed: () => this.starter.prefetched.recallFrom() });
    engine.connection.onReady(() => this.catchUp());
    engine.record.onChange = () => this.onEncryptionChanged();
    if (engine.gate.isShut) this.onEncryptionChanged();
    this.heartbeat.start(this.heartbeat.period);
    this.stats.start();
    this.sweeper.start();
    this.blobSweeper.start(Math.max(TICK, BLOB_SWEEP_PERIOD * Math.random()));
    this.rouser.onNewCode();
    this.state = 'serving';
    // Last: the first heartbeat has brought an operator's limit for this node, if there is one.
    this.loop.start({
      onClaims: (shardState, claims, prefetched, leasedAt) => {
        this.isIdle = false;
        this.rouser.onClaims(shardState, claims);
        this.starter.accept(shardState, claims, prefetched, leasedAt);
      },
      onCapacity: () => this.starter.prefetched.onCapacity(),
      onNothingToClaim: () => this.tellIfIdle(),
    });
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
    this.rouser.onNewCode();
    this.starter.prefetched.recallFrom();
    this.served.retirePools(code.pools);
    this.heartbeat.wake();
  }

  /** Stops claiming, lets running tasks end, and just before `deadline` puts back those that have not. */
  async drain(deadline: number): Promise<void> {
    const { loop, activeRuns } = this;
    const { connection } = this.engine;
    const left = () => deadline - performance.now();
    const since = performance.now();
    this.state = 'stopping';
    loop.stopClaiming();
    this.starter.stop();
    this.rouser.stop();
    void this.sweeper.stop();
    void this.blobSweeper.stop();
    this.schedulerStopped = this.scheduler?.stop().catch(() => {});
    this.heartbeat.announceStop();

    // With Redis away and no task held, there is nothing to wait for.
    const drained = loop.until(() => activeRuns.runs.size === 0 && (loop.isQuiet || !connection.isReady));
    if (await settlesWithin(drained, left() - Math.min(1000, this.settings.shutdownTimeout / 10))) return;
    this.crashWatch.endSuspects(activeRuns, since);
    activeRuns.putBackAll();
    await settlesWithin(drained, connection.isReady ? Math.max(left(), LAST_CALLS) : left());
  }

  /** Says goodbye if Redis is there to hear it, and lets go of everything. */
  async close(deadline: number): Promise<void> {
    const { engine } = this;
    const left = () => Math.max(0, deadline - performance.now());
    const goodbyes = Promise.allSettled([
      this.producer.close(),
      this.handOffs.idle(),
      this.loop.permits.leave(this.loop.shardStates),
      this.trimmer.flush(),
      this.heartbeat.stop(),
      this.stats.stop(),
      this.schedulerStopped,
    ]);
    const poolsStopped = this.served.stopPools(left());
    if (engine.connection.isReady) await settlesWithin(goodbyes, Math.max(Math.min(left(), 5000), LAST_CALLS));
    void this.renewer.stop();
    this.crashWatch.stop();
    this.loop.close();
    engine.close();
    await Promise.all([this.guard.close(), poolsStopped]);
  }

  private async retryUntilAnswered(stopping: AbortSignal, work: () => Promise<void>): Promise<void> {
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

  private onNotice(notice: Notice): void {
    const { activeRuns } = this;
    const { prefetched } = this.starter;
    if (notice.type === 'limit') {
      prefetched.recallFrom();
      this.heartbeat.wake();
    } else if (notice.type === 'encryption') {
      this.heartbeat.wake();
    } else if (notice.type === 'permits') {
      this.loop.permits.wake(notice.limit);
    } else if (notice.type === 'recall') {
      prefetched.recallFrom(notice.shard);
    } else if (notice.type === 'cancel' || notice.type === 'message') {
      const runs = activeRuns.find(notice);
      for (const run of runs) activeRuns.onStatus(run, notice.type);
      // It may have overtaken the reply that brings its task.
      if (runs.length === 0 && notice.type === 'cancel') prefetched.recallFrom(notice.shard);
    }
  }

  /** Without a secret it claims nothing in an encrypted namespace, since it would write plain results. */
  private onEncryptionChanged(): void {
    const { gate, logger } = this.engine;
    if (gate.hasSecret) return;
    if (!gate.isShut) return this.catchUp();
    const advice = 'restart it with DROVER_ENCRYPTION_SECRETS or encryption.secrets';
    logger.warn({}, `the namespace is encrypted and this worker has no secret, so it runs no task; ${advice}`);
    this.starter.prefetched.recallFrom();
  }

  /** After a reconnect, reads whatever a notice might have said meanwhile. */
  private catchUp(): void {
    this.renewer.checkAll();
    this.loop.permits.wake();
    this.heartbeat.wake();
    for (const shardState of this.loop.shardStates) this.loop.wake(shardState);
  }

  private tellIfIdle(): void {
    if (this.isIdle || this.state !== 'serving' || this.activeRuns.runs.size > 0) return;
    this.isIdle = true;
    this.engine.logger.info({ name: this.settings.name }, 'worker idle');
    this.events.emit('worker:idle', { id: this.engine.id, name: this.settings.name });
  }
}
