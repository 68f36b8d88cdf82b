import { hostname } from 'node:os';
import { performance } from 'node:perf_hooks';
import { Routine, VERSION, type HandlerSettings } from '@drover/core';
import { findChangedWorkflows, removeNode, sendHeartbeat, TICK, type Engine, type NodeHeartbeat } from '@drover/engine';
import { FORMAT_VERSION } from '@drover/redis';
import type { ClaimLoop } from '../claiming/claim-loop.js';
import type { ServedQueues } from '../claiming/served-queues.js';
import type { Slots } from '../claiming/slots.js';
import type { WorkerSettings } from '../options.js';
import type { ActiveRuns } from '../running/active-runs.js';
import type { Reporter } from '../telemetry/reporter.js';
import { RegistrationCheck } from './registration-check.js';

const MAX_TASKS_LISTED = 100;

/** Reports this node, learns an operator's concurrency for it, and notices when Redis has lost its data. */
export class Heartbeat extends Routine {
  readonly period: number;
  /** Called as a beat leaves, for what is to share its command. */
  onBeat = () => {};
  private readonly startedAt = performance.now();
  /** The queues whose tasks Redis has been told of. A beat lists them again only when they change. */
  private catalogued: ServedQueues['queues'] | undefined;
  private readonly registration: RegistrationCheck;
  private isStopping = false;
  private hasBeaten = false;

  constructor(
    private readonly engine: Engine,
    private readonly settings: Pick<WorkerSettings, 'name' | 'concurrency' | 'lease'>,
    private readonly slots: Slots,
    private readonly loop: ClaimLoop,
    private readonly activeRuns: ActiveRuns,
    private readonly served: ServedQueues,
    private readonly reporter: Reporter,
  ) {
    const every = Math.min(settings.lease / 3, TICK);
    super({
      purpose: 'send a heartbeat',
      logger: engine.logger,
      every,
      timer: engine.errands.after,
      runOnce: () => this.runOnce(),
    });
    this.period = every;
    this.registration = new RegistrationCheck(engine, served, loop.shardStates);
  }

  announceStop(): void {
    this.isStopping = true;
    this.wake();
  }

  /** Ends the beats and removes the node's record. */
  override async stop(): Promise<void> {
    await super.stop();
    await removeNode(this.engine, this.engine.id);
  }

  async runOnce(): Promise<void> {
    this.onBeat();
    // Together, so that they share a call.
    const [beat, check] = await Promise.allSettled([this.beat(), this.registration.checkIfDue()]);
    if (beat.status === 'rejected') throw beat.reason;
    if (check.status === 'rejected') throw check.reason;
    if (beat.value === 'forgotten') await this.registration.check();
  }

  private async beat(): Promise<'forgotten' | undefined> {
    const { engine, settings, slots, loop } = this;
    const { queues } = this.served;
    const serves = this.catalogued === queues ? undefined : queues.flatMap(({ tasks }) => tasks);
    if (serves?.some(({ versions }) => versions)) await this.warnOfChangedNodes(serves);
    const {
      known,
      encryption,
      concurrency = settings.concurrency,
    } = await sendHeartbeat(engine, this.report(), Math.max(settings.lease, 3 * this.period), serves);
    this.catalogued = queues;

    if (concurrency !== slots.limit) {
      engine.logger.info({ concurrency }, 'worker concurrency changed');
      slots.limit = concurrency;
      loop.onCapacity();
      this.wake();
    }
    // Redis has lost this node's record, and perhaps the list of its tasks with it.
    const wasForgotten = !known && this.hasBeaten;
    if (wasForgotten) {
      this.catalogued = undefined;
      this.wake();
    }
    this.hasBeaten = true;
    if (encryption !== engine.record.encryption) await engine.record.ask({ writes: true });
    // One that encrypts keeps the namespace marked.
    if (engine.gate.hasSecret) await engine.gate.admit();
    return wasForgotten ? 'forgotten' : undefined;
  }

  /** It is no reason not to start: there may be no run of the old nodes left, or this may be the deploy that restores them. */
  private async warnOfChangedNodes(serves: HandlerSettings[]): Promise<void> {
    for (const { queue, task, version } of await findChangedWorkflows(this.engine, serves)) {
      const problem = `the nodes of workflow "${task}" differ from those last registered as version ${version}`;
      const advice = 'the nodes that had that version first should keep it, and the others need a higher one';
      this.engine.logger.warn(
        { queue, task, version },
        `${problem}, so a run that began with those would be stopped here; ${advice}`,
      );
    }
  }

  private report(): NodeHeartbeat {
    const { settings, slots, reporter } = this;
    const { fingerprints, sealsWith } = this.engine.cipher;
    const running = [...this.activeRuns.runs].filter((run) => !run.hasEnded);
    const byQueue = new Map<string, number>();
    for (const { claim } of running) byQueue.set(claim.shard.queue, (byQueue.get(claim.shard.queue) ?? 0) + 1);
    return {
      name: settings.name,
      host: hostname(),
      pid: process.pid,
      version: VERSION,
      format: FORMAT_VERSION,
      encryption: fingerprints.length > 0 ? { fingerprints, encrypts: sealsWith !== undefined } : undefined,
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
      slotsInUse: this.activeRuns.slotsByQueue(),
      poolsFull: this.served.poolsFull(),
      poolsDown: this.served.poolsDown(),
      workflows: this.served.queues.flatMap(({ queue, tasks }) =>
        tasks.flatMap(({ name, versions }) =>
          versions ? { queue, task: name, versions: versions.map(({ version }) => version) } : [],
        ),
      ),
      schedules: this.served.schedules.map(({ queue, name }) => ({ queue, name })),
      rss: process.memoryUsage.rss(),
      uptime: Math.round(performance.now() - this.startedAt),
      stopping: this.isStopping,
    };
  }
}
