import { after, decode, DroverError, settlesWithin, type Schema } from '@drover/core';
import type { Ending, Interpreter } from '../plan.js';
import { Cursor } from '../run/cursor.js';
import type { Debt } from '../run/ledger.js';
import type { WorkflowRun } from '../run/run.js';
import { undoAll } from '../run/undo.js';
import { ENDING, noteFailed, runsAgain, toEnding, UNDOING, type FunctionEnding } from './ending.js';
import type { WorkflowFunction } from './flow.js';
import { learnPatience, wakeAtNews } from './late-news.js';
import { reclaimSignals } from './lost-races.js';
import { OpenSteps } from './open-steps.js';
import { Playback } from './playback.js';
import { drain } from './quietly.js';
import { Records } from './records.js';
import { UndoFinder } from './undo-finder.js';

/** In characters. A wake in a process that is new to the run reads them all. */
const MAX_RECORDS_SIZE = 64 * 1024 * 1024;
/** A step's start is stored within this many milliseconds. So a quicker step mostly costs one commit. */
const QUICK_STEP = 20;

const ignore = () => {};

/** Carries out a workflow's function for one turn: plays it back, runs what it asks for that is new, and ends it. */
export class Conductor implements Interpreter {
  private readonly records: Records;
  private readonly steps: OpenSteps;
  private playback: Playback;
  private undos: UndoFinder | undefined;
  private stir = ignore;
  private cancelFlush: (() => void) | undefined;

  constructor(
    private readonly run: WorkflowRun,
    private readonly code: WorkflowFunction,
    private readonly output: Schema | undefined,
  ) {
    // The first are mostly waits that have lost a race.
    run.store.showsLatest = true;
    this.records = new Records(run.store);
    this.playback = this.replay();
    this.steps = new OpenSteps(run, this.records, (name) => {
      this.playback.offer(name);
      this.stir();
    });
    this.steps.halt.onAbort(() => this.stir());
  }

  async runToEnd(): Promise<Ending> {
    const { run, steps } = this;
    let ending = run.store.read<FunctionEnding>(ENDING);
    try {
      ending ??= await this.runFunction();
    } catch (error) {
      run.stop(error);
    }
    this.cancelFlush?.();
    steps.haltAll();
    if (steps.count > 0) void run.store.flush();
    while (steps.count > 0) await this.rest();
    run.throwIfHalted(run.stopped);
    if (!ending?.error) return { result: decode(ending?.result ?? '') };
    await this.undo(ending);
    return { error: ending.error };
  }

  findUndo({ path }: Debt) {
    this.undos ??= new UndoFinder(this.run, this.code, this.records, this.playback, this.steps);
    return this.undos.find(path);
  }

  /** Returns nothing if the run is cancelled or stopped first. */
  private async runFunction(): Promise<FunctionEnding | undefined> {
    const { run, steps } = this;
    // No step may act on an input that a crash could yet change.
    await run.store.flush();
    learnPatience(run);
    let restedAt = 0;
    while (!steps.halt.abortReason) {
      const { playback } = this;
      playback.onNews = () => this.stir();
      await playback.catchUp();
      this.checkSize();
      if (playback.cancellation) run.cancel(playback.cancellation.reason);
      if (steps.halt.abortReason) break;
      if (playback.outcome) return this.end();
      if (playback.haveWaitsChanged) await this.reclaimSignals();
      if (playback !== this.playback || playback.hasNews || playback.haveWaitsChanged) continue;
      await steps.start(playback.unsettled.splice(0));
      restedAt = run.journal.now();
      this.flushSoon();
      if (run.header.patience) await this.holdOn(run.header.patience);
      if (!this.hasNews) await this.rest();
    }
    if (run.waitingRoom.suspension) wakeAtNews(run, this.playback, restedAt);
    return undefined;
  }

  private async end(): Promise<FunctionEnding> {
    const { run, playback, steps } = this;
    const ending = await toEnding(run, playback, this.output);
    if (!ending.error && playback.unsettled.length > 0) {
      // What the function began and did not await gets as far as it would have in any other function.
      await steps.start(playback.unsettled.splice(0));
      await run.store.flush();
      await drain();
    }
    if (ending.error) await noteFailed(run.store, ending, playback);
    else if (steps.stored().length > 0) run.store.write(ENDING, ending);
    return ending;
  }

  private undo(ending: FunctionEnding): Promise<void> {
    const { run } = this;
    const isBehind = ({ path }: Debt) => {
      const record = this.records.get(path);
      return record !== undefined && !runsAgain(ending, path, record);
    };
    const scope = { run, prefix: '', halt: run.stopped, lane: [], error: ending.error };
    return undoAll(scope, new Cursor(run.store, UNDOING), 0, isBehind);
  }

  private async reclaimSignals(): Promise<void> {
    const waits = await reclaimSignals(this.run, this.records, this.playback, this.steps);
    if (waits.length === 0) return;
    this.playback = this.replay();
    await this.steps.setGoing(waits);
  }

  private flushSoon(): void {
    this.cancelFlush ??= after(QUICK_STEP, () => {
      this.cancelFlush = undefined;
      void this.run.store.flush();
    });
  }

  private get hasNews(): boolean {
    return this.playback.hasNews || this.steps.halt.abortReason !== undefined;
  }

  private async holdOn(millis: number): Promise<void> {
    if (!this.hasNews) await settlesWithin(new Promise<void>((resolve) => (this.stir = resolve)), millis);
  }

  /** Until something stirs. With no step open, the function awaits something else, and the run cannot be suspended. */
  private rest(): Promise<void> {
    return new Promise((resolve) => {
      const goOn = this.steps.count > 0 ? this.run.waitingRoom.standAside() : undefined;
      this.stir = () => {
        this.stir = ignore;
        resolve(goOn?.());
      };
    });
  }

  private checkSize(): void {
    if (this.records.size <= MAX_RECORDS_SIZE) return;
    const advice = 'Put large results in blobs and return their ids, or hand parts of the work to other workflows.';
    this.playback.fail(new DroverError('TOO_LARGE', `The results of this run's steps are over 64 MiB. ${advice}`));
  }

  private replay(): Playback {
    return new Playback(this.run, this.code, (name) => this.records.get(name));
  }
}
