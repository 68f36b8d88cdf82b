import { performance } from 'node:perf_hooks';
import type { Logger } from '@drover/core';
import { SUSPECT_FROM } from '@drover/engine';
import type { ClaimLoop } from '../claiming/claim-loop.js';
import type { ActiveRun } from './active-run.js';
import type { ActiveRuns } from './active-runs.js';

/** So few run one at a time, which is quicker than the crash that another group would cost. */
const FEW = 5;
/** Suspects that come this soon after a trial are taken to be from the same crashes. */
const SAME_CROWD = 1000;

/**
 * Finds the task that kills workers, among those that went down with it. Suspects run in groups, with nothing else in the
 * worker, and a group that ends clears all its members. Each crash costs a lease's wait, so there are only three sizes:
 * half of the suspects, the square root of that, and one. Only a crash of the last kind is held against a task.
 */
export class SuspectTrials {
  /** The suspects that have come since the last trial. Undefined once the group is chosen. */
  private gathered: ActiveRun[] | undefined = [];
  /** How many of this crowd have had their first trial here. They count, or the second half would be halved again. */
  private tried = 0;
  private lastEndedAt = -Infinity;
  private isStopping = false;

  /** `start` must leave none of its runs waiting. */
  constructor(
    private readonly loop: ClaimLoop,
    private readonly activeRuns: ActiveRuns,
    private readonly logger: Logger,
    private readonly start: (runs: ActiveRun[]) => void,
  ) {}

  /** Takes a held run if it is a suspect, and returns whether it did. */
  take(run: ActiveRun): boolean {
    if (lostBy(run) < SUSPECT_FROM) return false;
    if (!this.gathered) this.putBack(run);
    else if (this.gathered.push(run) === 1) void this.holdTrial(this.gathered);
    return true;
  }

  /** The suspects that have not started go back with the loop's next pass. */
  stop(): void {
    this.isStopping = true;
  }

  /** Claims nothing more until Redis has recorded the end of the whole group. */
  private async holdTrial(gathered: ActiveRun[]): Promise<void> {
    const { loop } = this;
    const { runs } = this.activeRuns;
    const resume = loop.pause();
    if (performance.now() - this.lastEndedAt > SAME_CROWD) this.tried = 0;
    const waitFor = (condition: () => boolean, suspects: ActiveRun[]) =>
      loop.until(() => this.isStopping || suspects.every((run) => run.hasEnded) || (loop.isQuiet && condition()));

    // Calls that are in flight may bring more.
    await waitFor(() => true, gathered);
    this.gathered = undefined;
    const group = this.choose(gathered.filter((run) => !run.hasEnded));
    const held = () => group.filter((run) => runs.has(run));

    await waitFor(() => runs.size <= group.length && runs.size === held().length, group);
    if (this.isStopping) group.forEach((run) => this.putBack(run));
    else await this.begin(group.filter((run) => !run.hasEnded));

    await loop.until(() => !group.some((run) => runs.has(run)));
    this.gathered = [];
    this.lastEndedAt = performance.now();
    resume();
  }

  /** Returns the next group, and leaves the other suspects to any worker. */
  private choose(suspects: ActiveRun[]): ActiveRun[] {
    const crowd = this.tried + suspects.filter(isUntried).length;
    const half = crowd > FEW ? Math.ceil(crowd / 2) : 1;
    const group: ActiveRun[] = [];
    let room = Infinity;
    for (const run of suspects) {
      const roomWithIt = Math.min(room, largestGroupFor(run, half));
      if (group.length < roomWithIt) {
        group.push(run);
        room = roomWithIt;
      } else {
        this.putBack(run);
      }
    }
    return group;
  }

  /** Redis learns of the group first, since afterwards this worker may be dead. */
  private async begin(group: ActiveRun[]): Promise<void> {
    const [first] = group;
    if (!first) return;
    const size = group.length;
    first.isAlone = size === 1;
    if (first.isAlone) {
      this.logger.warn({ id: first.id, task: first.claim.name }, 'this task keeps losing its worker, so it runs alone');
    } else {
      this.logger.warn({ count: size }, 'these tasks keep losing their worker, so they run apart from all others');
    }
    this.tried += group.filter(isUntried).length;
    await Promise.all(group.map((run) => run.store.markTrial(size).catch(() => this.putBack(run))));
    this.start(group);
  }

  private putBack(run: ActiveRun): void {
    this.activeRuns.end(run, { type: 'unstarted' });
  }
}

function lostBy({ claim }: ActiveRun): number {
  return claim.extras.lost ?? 0;
}

function isUntried({ claim }: ActiveRun): boolean {
  return claim.extras.groups === undefined;
}

function largestGroupFor(run: ActiveRun, half: number): number {
  const [first, second] = run.claim.extras.groups ?? [];
  if (lostBy(run) > SUSPECT_FROM || second !== undefined) return 1;
  if (first === undefined) return half;
  return first > FEW ? Math.ceil(Math.sqrt(first)) : 1;
}
