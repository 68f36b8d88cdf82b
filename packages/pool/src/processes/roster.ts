import { performance } from 'node:perf_hooks';
import { backoffDelay, deferred, DroverError, pause, settlesWithin, type Deferred } from '@drover/core';
import type { Launch } from '../launchers/launcher.js';
import { PoolProcess, type Ending, type ProcessHost } from './pool-process.js';

interface Source {
  name: string;
  launch: Launch;
}

/** A place for one process, which is filled again whenever its process ends. */
interface Seat {
  readonly source: Source;
  readonly removed: AbortController;
  /** The outcome of its first launch. */
  readonly launched: Deferred<Error | undefined>;
  process?: PoolProcess;
  /** Why its last launch failed. */
  failure?: Error;
  /** When its process became ready, on the clock of `performance.now`. */
  readyAt?: number;
  /** Its latest processes, if they loaded but died young with no work to blame. */
  earlyDeaths?: { count: number; error: Error };
}

export interface RosterHost extends ProcessHost {
  /** No seat can be filled. It is called again for each further attempt that fails. */
  broken(failure: Error): void;
}

const RELAUNCH_BACKOFF = { delay: 100, factor: 2, max: 5000, jitter: 0.2 };
/** A process that lasts this long, or finishes any work, starts the backoff afresh. */
const HEALTHY_AGE = 10_000;
const TOO_MANY_EARLY_DEATHS = 3;

/** Keeps a pool's processes in being. */
export class Roster {
  /** Oldest first, with those that are starting or on their way out. */
  readonly processes = new Set<PoolProcess>();
  private seats: Seat[] = [];
  private sources: Source[] = [];
  private lastId = 0;

  constructor(private readonly host: RosterHost) {}

  /** Set while no process can be launched. */
  get failure(): Error | undefined {
    return this.seats.every(({ failure }) => failure) ? this.seats[0]?.failure : undefined;
  }

  /** Set while no seat can keep a process: each fails to launch, or launches only to die. */
  get outage(): Error | undefined {
    const troubles = this.seats.map(troubleOf);
    return troubles.every(Boolean) ? troubles[0] : undefined;
  }

  /** Whether a process is there or can be hoped for. */
  get canLaunch(): boolean {
    return this.seats.some(({ failure }) => !failure);
  }

  async prepare(): Promise<void> {
    const { launchers, module } = this.host.settings;
    this.sources = await Promise.all(
      launchers.map(async (launcher) => ({ name: launcher.name, launch: await launcher.prepare(module) })),
    );
  }

  /** Rejects as soon as a new seat's first launch fails. The seat stays, and keeps trying. */
  async resize(size: number): Promise<void> {
    const changes: Promise<unknown>[] = [];
    while (this.seats.length < size) changes.push(this.addSeat());
    while (this.seats.length > size) changes.push(this.removeSeat());
    await Promise.all(changes);
  }

  /** Takes about `timeout` at most: the last part of it is the grace period of work that is still running. */
  async close(timeout: number): Promise<void> {
    const { name, killGrace } = this.host.settings;
    void this.resize(0);
    const gone = this.gone();
    const grace = Math.min(killGrace, timeout / 2);
    if (await settlesWithin(gone, timeout - grace)) return;
    const reason = new DroverError('STOPPED', `Pool "${name}" was stopped.`);
    for (const process of this.processes) process.interrupt(reason);
    if (await settlesWithin(gone, grace)) return;
    for (const process of this.processes) process.kill();
    await gone;
  }

  /** Resolves when the present processes have ended. */
  async gone(): Promise<void> {
    await Promise.all([...this.processes].map(({ ended }) => ended.promise));
  }

  private async addSeat(): Promise<void> {
    const source = this.sources.reduce((best, next) => (this.share(next) < this.share(best) ? next : best));
    const seat: Seat = { source, removed: new AbortController(), launched: deferred() };
    this.seats.push(seat);
    void this.keepFilled(seat);
    const failure = await seat.launched.promise;
    if (failure) throw failure;
  }

  /** Takes the seat that is least missed: an empty one, else an idle one, from the launcher that has most. */
  private async removeSeat(): Promise<void> {
    const use = ({ process }: Seat) => (process?.takesWork ? 1 + process.running : 0);
    const leastMissedFirst = (a: Seat, b: Seat) => use(a) - use(b) || this.share(b.source) - this.share(a.source);
    const seat = this.seats.reduce((best, next) => (leastMissedFirst(next, best) <= 0 ? next : best));
    this.seats = this.seats.filter((other) => other !== seat);
    seat.removed.abort();
    seat.process?.retire();
    if (seat.process?.running === 0) await seat.process.ended.promise;
  }

  private share(source: Source): number {
    return this.seats.filter((seat) => seat.source === source).length;
  }

  private async keepFilled(seat: Seat): Promise<void> {
    const { signal } = seat.removed;
    for (let deaths = 0; !signal.aborted;) {
      const process = new PoolProcess(++this.lastId, seat.source.name, seat.source.launch, this.host);
      this.processes.add((seat.process = process));
      const becameReady = await process.ready.promise;
      seat.readyAt = performance.now();
      if (becameReady) this.welcome(seat, process);

      const ending = await process.ended.promise;
      this.processes.delete(process);
      const wasHealthy = hasProvedItself(seat);
      const diedEarly = becameReady && !wasHealthy && process.tasksGiven === 0 ? ending.error : undefined;
      seat.earlyDeaths = diedEarly && { count: (seat.earlyDeaths?.count ?? 0) + 1, error: diedEarly };
      seat.process = seat.readyAt = undefined;
      this.report(process, ending, seat.failure !== undefined);
      if (!becameReady) this.noteFailure(seat, ending.error);
      this.host.changed();

      if (wasHealthy) deaths = 0;
      if (ending.error && !ending.evicted) await pause(backoffDelay(RELAUNCH_BACKOFF, ++deaths), signal);
    }
  }

  private welcome(seat: Seat, process: PoolProcess): void {
    const { events, logger, settings } = this.host;
    if (seat.failure) logger.info({ pool: settings.name, launcher: seat.source.name }, 'a pool can launch again');
    seat.failure = undefined;
    seat.launched.resolve(undefined);
    events.emit('process:ready', { process: process.describe() });
    this.host.changed();
  }

  private noteFailure(seat: Seat, error: Error | undefined): void {
    seat.failure = error;
    seat.launched.resolve(error);
    if (error && this.failure) this.host.broken(error);
  }

  private report(process: PoolProcess, { error, exit }: Ending, isRepeat: boolean): void {
    const { events, logger, settings } = this.host;
    if (!error) return events.emit('process:stopped', { process: process.describe() });
    logger[isRepeat ? 'debug' : 'warn']({ err: error, pool: settings.name }, 'a pool process died');
    events.emit('process:died', { process: process.describe(), error, exitCode: exit.code, signal: exit.signal });
  }
}

function hasProvedItself({ process, readyAt = Infinity }: Seat): boolean {
  return (process?.finished ?? 0) > 0 || performance.now() - readyAt > HEALTHY_AGE;
}

function troubleOf(seat: Seat): Error | undefined {
  const { failure, earlyDeaths } = seat;
  if (failure) return failure;
  return earlyDeaths && earlyDeaths.count >= TOO_MANY_EARLY_DEATHS && !hasProvedItself(seat)
    ? earlyDeaths.error
    : undefined;
}
