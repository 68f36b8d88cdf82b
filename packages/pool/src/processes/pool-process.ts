import { performance } from 'node:perf_hooks';
import {
  after,
  deferred,
  DroverError,
  formatDuration,
  fromErrorRecord,
  nextTick,
  nextTurn,
  PutBack,
} from '@drover/core';
import type { Emitter, Logger, RunPort, Settled } from '@drover/core';
import { Placement, toSettled, type Assignee } from './placement.js';
import { answer, type Caller } from '../channel/port-proxy.js';
import { couldNotStart, Crash, processDied } from './deaths.js';
import type { Channel, Exit, Launch } from '../launchers/launcher.js';
import type { PoolSettings } from '../options.js';
import { Peer } from '../channel/peer.js';
import type { ChildMethods, FromChild, TaskDescription, ToChild, UncaughtMessage } from '../channel/protocol.js';
import { Tail } from '../channel/tail.js';
import type { PoolEvents, ProcessInfo, Stream } from '../types.js';
import type { Work } from '../backlog/work.js';

export interface ProcessHost {
  readonly settings: PoolSettings;
  readonly events: Emitter<PoolEvents>;
  readonly logger: Logger;
  /** Throws if the pool cannot use a process with these tasks. */
  admit(tasks: TaskDescription[]): void;
  nextTurn(): number;
  changed(): void;
}

export interface Ending {
  exit: Exit;
  /** Absent if it was asked to go. */
  error?: Error;
  evicted: boolean;
}

const MAX_STDERR = 2048;

/** One child, as its pool sees it. */
export class PoolProcess implements Assignee {
  pid: number | undefined;
  finished = 0;
  tasksGiven = 0;
  /** False if it ended before it was ready. */
  readonly ready = deferred<boolean>();
  readonly ended = deferred<Ending>();

  private phase: 'starting' | 'working' | 'draining' | 'leaving' = 'starting';
  private readonly channel: Channel;
  private readonly unsent: ToChild[] = [];
  private readonly peer: Peer;
  private readonly placements = new Map<number, Placement>();
  /** Since it was last idle: what earlier tasks printed must not end up in a later one's error. */
  private stderr: Tail | undefined;
  private lastRun = 0;
  private lastFreed = 0;
  private holders = 0;
  /** Its producer and blobs serve calls that a handler did not wait for. */
  private lastClaimed: RunPort | undefined;
  private cancelDeadline: () => void;
  private failure: Error | undefined;
  private putBack: PutBack | undefined;
  /** The work for which it was killed. */
  private culprit: Work | undefined;
  private crash: Crash | undefined;
  private wasKilled = false;

  constructor(
    readonly id: number,
    private readonly launcher: string,
    launch: Launch,
    private readonly host: ProcessHost,
  ) {
    const { startTimeout } = host.settings;
    this.peer = new Peer(
      (message) => this.send(message),
      (method, [caller, ...args], signal) => this.answer(method, caller as Caller, args, signal),
    );
    this.cancelDeadline = after(startTimeout, () => {
      const message = `it was not ready within the startTimeout of ${formatDuration(startTimeout)}.`;
      this.giveUp(new DroverError('TIMEOUT', `${message} ${this.lastWords}`.trim()));
    });
    this.channel = launch({
      message: (message) => this.receive(message as FromChild),
      // What bypasses process.stdout carries no mark of its task, so it can only be placed when there is just one.
      output: (stream, text) =>
        this.print(stream, text, this.running === 1 ? [...this.placements.keys()][0] : undefined),
      closed: (exit) => this.close(exit),
    });
  }

  get running(): number {
    return this.placements.size;
  }

  get free(): boolean {
    return this.holders === 0;
  }

  get answers(): boolean {
    return this.phase === 'working' || this.phase === 'draining';
  }

  get takesWork(): boolean {
    if (this.phase !== 'working') return false;
    for (const placement of this.placements.values()) if (placement.isOverdue) return false;
    return true;
  }

  describe(): ProcessInfo {
    const { id, pid, launcher, phase, free, running, finished, lastFreed } = this;
    const state = phase === 'working' ? (running > 0 ? 'busy' : 'idle') : phase === 'starting' ? phase : 'draining';
    return { id, pid, launcher, state, free, running, finished, lastFreed };
  }

  start(work: Work): void {
    const { settings, events } = this.host;
    const run = ++this.lastRun;
    this.placements.set(run, new Placement(run, work, this, settings.killGrace));
    this.holders++;
    if (work.options.claimed) this.lastClaimed = work.contexts[0].port;
    const message = work.toMessage(run);
    if (settings.maxMemory < Infinity) message.measure = true;
    this.send(message);
    work.options.onStart?.();
    if ((this.tasksGiven += work.contexts.length) >= settings.maxTasks) this.retire();
    if (events.isHeard('work:started')) events.emit('work:started', { process: this.describe(), work: work.info });
  }

  ask<Method extends keyof ChildMethods>(method: Method, ...args: Parameters<ChildMethods[Method]>) {
    return this.peer.call(method, args) as ReturnType<ChildMethods[Method]>;
  }

  async ping(): Promise<void> {
    await this.ask('ping');
    nextTurn(() => this.host.changed());
  }

  /** What is sent in one go travels as one list: a write costs more than all the rest of a short task. */
  send(message: ToChild): void {
    if (this.unsent.push(message) === 1) nextTick(() => this.channel.send(this.unsent.splice(0)));
  }

  /** Lets it finish its work, run `teardown` and exit. */
  retire(): void {
    if (this.phase === 'starting') return this.kill();
    if (this.phase === 'leaving') return;
    const waits = [...this.placements.keys()].some((run) => this.crash?.mayFinish(run) ?? true);
    this.phase = waits ? 'draining' : 'leaving';
    if (waits) return;
    this.send({ type: 'stop' });
    this.cancelDeadline();
    this.cancelDeadline = after(this.host.settings.killGrace, () => this.kill());
  }

  /** Aborts all its work, which is put back unless it still succeeds. */
  interrupt(reason: DroverError): void {
    this.putBack ??= PutBack.cutShort(reason);
    for (const placement of this.placements.values()) {
      placement.work.contexts.forEach((_, item) => placement.abort(item, reason));
    }
  }

  evict(work: Work): void {
    if (this.phase === 'leaving') return;
    const grace = formatDuration(this.host.settings.killGrace);
    const reason = `was killed, because task "${work.info.task}" had not stopped ${grace} after it should have`;
    this.failure = processDied(this.subject, { code: null, signal: 'SIGKILL', reason }, this.lastWords);
    this.putBack = PutBack.cutShort(this.failure);
    this.culprit = work;
    this.kill();
  }

  kill(): void {
    this.phase = 'leaving';
    this.wasKilled = true;
    this.channel.kill();
  }

  private get subject(): string {
    return `Process ${this.id} of pool "${this.host.settings.name}" (${this.launcher})`;
  }

  private get lastWords(): string {
    return this.stderr?.toString() ?? '';
  }

  private receive(message: FromChild): void {
    switch (message.type) {
      case 'done':
        return this.complete(message.run, message.outcomes.map(toSettled), message.memory);
      case 'outcomes':
        return void this.placements.get(message.run)?.firstOutcomes.push(...message.outcomes.map(toSettled));
      case 'output':
        return this.print(message.stream, message.text, message.run);
      case 'free':
        this.release(this.placements.get(message.run));
        return this.host.changed();
      case 'watch':
        return this.placements.get(message.run)?.watch(message.watch, message.timeout);
      case 'ready':
        return this.welcome(message.pid, message.tasks);
      case 'failed':
        return this.giveUp(fromErrorRecord(message.error));
      case 'uncaught':
        return this.drainAfter(message);
      case 'stopped': {
        if (!message.error) return;
        const { logger, settings } = this.host;
        return logger.error({ err: fromErrorRecord(message.error), pool: settings.name }, 'teardown failed');
      }
      default:
        return this.peer.receive(message);
    }
  }

  private answer(method: string, caller: Caller, args: unknown[], signal: () => AbortSignal): unknown {
    const port = this.placements.get(caller.run)?.work.contexts[caller.item]?.port;
    const standIn = caller.part === 'sink' || caller.part === 'blobs' ? this.lastClaimed : undefined;
    return answer(port ?? standIn, this.peer, caller, method, caller.hasSignal ? [...args, signal()] : args);
  }

  private welcome(pid: number, tasks: TaskDescription[]): void {
    if (this.phase !== 'starting') return;
    try {
      this.host.admit(tasks);
    } catch (error) {
      return this.giveUp(error as Error);
    }
    this.cancelDeadline();
    this.pid = pid;
    this.phase = 'working';
    this.ready.resolve(true);
  }

  private giveUp(error: Error): void {
    if (this.phase !== 'starting') return;
    this.failure = couldNotStart(this.subject, error);
    this.kill();
  }

  /** Its state cannot be trusted with new work, but what it has may finish. */
  private drainAfter(message: UncaughtMessage): void {
    const { logger, settings } = this.host;
    if (!this.crash) {
      this.crash = new Crash(message);
      const work = message.run === undefined ? undefined : this.placements.get(message.run)?.work.info;
      const fields = { err: this.crash.error, pool: settings.name, process: this.id, id: work?.id, task: work?.task };
      logger.error(fields, 'nothing caught an error in a pool process, so it is replaced');
      if (this.answers) this.cancelDeadline = after(settings.shutdownTimeout, () => this.kill());
    }
    this.crash.add(message);
    this.retire();
  }

  private print(stream: Stream, text: string, run: number | undefined): void {
    const { events, logger, settings } = this.host;
    const placement = run === undefined ? undefined : this.placements.get(run);
    if (stream === 'stderr') (this.stderr ??= new Tail(MAX_STDERR)).add(text);
    if (placement) placement.capture(stream, text);
    else logger.info({ pool: settings.name, process: this.id, stream, text }, 'a pool process printed');
    if (!events.isHeard('process:output')) return;
    events.emit('process:output', { process: this.describe(), stream, text, work: placement?.work.info });
  }

  private release(placement: Placement | undefined): void {
    if (!placement?.holdsProcess) return;
    placement.holdsProcess = false;
    if (--this.holders === 0) this.lastFreed = this.host.nextTurn();
  }

  private complete(run: number, lastOutcomes: Settled[], memory = 0): void {
    const placement = this.placements.get(run);
    if (!placement) return;
    const outcomes = placement.firstOutcomes.concat(lastOutcomes);
    this.finished++;
    const failure = this.putBack && !this.culprit ? placement.work.failure(this.putBack) : [];
    // Draining comes first, or a listener of the event could hand more work to a process that is over its limit.
    if (this.phase === 'working' && memory > this.host.settings.maxMemory) this.phase = 'draining';
    this.finish(
      placement,
      outcomes.map((outcome, item) => (outcome.ok ? outcome : (failure[item] ?? outcome))),
    );
    if (this.running === 0 && !this.crash) this.stderr = undefined;
    if (this.phase === 'draining') this.retire();
    this.host.changed();
  }

  private finish(placement: Placement, outcomes: Settled[]): void {
    this.placements.delete(placement.run);
    this.release(placement);
    placement.end(outcomes);
    if (!this.host.events.isHeard('work:finished')) return;
    this.host.events.emit('work:finished', {
      process: this.describe(),
      work: placement.work.info,
      duration: performance.now() - placement.startedAt,
      error: outcomes.find((outcome) => !outcome.ok)?.error as Error | undefined,
      stdout: placement.output('stdout'),
      stderr: placement.output('stderr'),
    });
  }

  private close(exit: Exit): void {
    const died = processDied(this.subject, exit, this.lastWords, this.crash?.error);
    const error = this.failure ?? (this.phase === 'leaving' && !this.crash ? undefined : died);
    this.phase = 'leaving';
    this.cancelDeadline();
    this.peer.close(died);
    // Last first, because each that is put back goes to the very front.
    for (const placement of [...this.placements.values()].reverse()) {
      const { work } = placement;
      const isBystander = this.crash?.clears(placement.run) && this.wasKilled;
      const putBack = this.putBack ?? (isBystander ? PutBack.cutShort(died) : undefined);
      this.finish(placement, work.failure(work === this.culprit ? error : (putBack ?? died)));
    }
    this.ready.resolve(false);
    this.ended.resolve({ exit, error, evicted: this.culprit !== undefined });
  }
}
