import { performance } from 'node:perf_hooks';
import type { Admin } from '@drover/admin';
import { checkOptions, DroverError, formatDuration, pause, settlesWithin, toMillis } from '@drover/core';
import type { Duration, Middleware } from '@drover/core';
import { tendAllFanOuts, type Engine, type HandOffRelay } from '@drover/engine';
import { takeSurvey, type Survey } from './survey.js';
import type { TimeSkipper } from './time-skipper.js';

export interface DrainOptions {
  /** Skip exactly this much time, with its schedules' slots, and leave what is due later. By default, as much as it takes. */
  advance?: Duration;
  /** The real time after which it gives up with `TIMEOUT`. By default 30 seconds, and 50 ms for each slot. */
  timeout?: Duration;
}

const DEFAULT_TIMEOUT = { base: 30_000, perSlot: 50 };
const MAX_SLOTS = 20_000;
/** Unless it is told how far to advance, `drain` waits out a shorter rate limit, so that a test can see its pace. */
const LONG_WINDOW = 30_000;
const POLL_PERIOD = 5;
/** Most handlers in a test end sooner than a timer could. */
const POLLS_WITHOUT_REST = 3;

/** Lets the worker finish, skips to what is due next, and so on. */
export class Drainer {
  private turns = 0;
  private drainsUnderWay = 0;
  private shortestWindow = LONG_WINDOW;
  private onTurnEnded = () => {};
  private line: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly engine: Engine,
    private readonly admin: Admin,
    private readonly handOffs: HandOffRelay,
    private readonly skipper: TimeSkipper,
  ) {}

  readonly middleware: Middleware = async (_, next) => {
    this.turns++;
    try {
      return await next();
    } finally {
      this.onTurnEnded();
    }
  };

  async drain(options: DrainOptions = {}): Promise<void> {
    checkOptions(options, ['advance', 'timeout'], 'the options of drain');
    const advance = options.advance === undefined ? Infinity : toMillis(options.advance, 'advance');
    const timeout = options.timeout === undefined ? undefined : toMillis(options.timeout, 'timeout', 1);
    this.drainsUnderWay++;
    return this.inTurn(async () => {
      this.shortestWindow = advance > 0 && advance < Infinity ? 0 : LONG_WINDOW;
      const limit = advance + (await this.skipper.now());
      const slots = advance < Infinity ? await this.countSlots(advance, limit) : 0;
      await this.runUntil(limit, timeout ?? DEFAULT_TIMEOUT.base + slots * DEFAULT_TIMEOUT.perSlot);
    }).finally(() => this.drainsUnderWay--);
  }

  /** Puts a schedule that has just been registered or resumed on the test's clock, so that its `nextRunAt` is true. */
  async alignSchedules(): Promise<void> {
    // A drain does so by itself, and may be waiting for the handler that called.
    if (this.skipper.hasSkipped && this.drainsUnderWay === 0) await this.inTurn(() => this.storeSlots());
  }

  /** Fires the slots that real time has brought the test's clock to. A leader goes by Redis's, and would be late by the lead. */
  fireDueSlots(): Promise<void> {
    return this.inTurn(async () => {
      if (!this.skipper.hasSkipped) return;
      await this.storeSlots();
      await this.skipper.schedules.fire(await this.skipper.now());
    });
  }

  private async storeSlots(): Promise<void> {
    await this.skipper.note(await this.survey());
    await this.skipper.schedules.store();
  }

  /** One at a time, so that advances add up also if they are not awaited in turn. */
  private inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.line.then(work);
    this.line = done.catch(() => {});
    return done;
  }

  private async countSlots(advance: number, limit: number): Promise<number> {
    await this.skipper.note(await this.survey());
    const counts = this.skipper.schedules.countSlots(limit);
    const total = counts.reduce((sum, { slots }) => sum + slots, 0);
    if (total <= MAX_SLOTS) return total;
    const problem = `Advancing by ${formatDuration(advance)} would fire ${total} slots, and the most is ${MAX_SLOTS}.`;
    const advice = `Advance by less, or pause the schedule "${counts[0]?.label}", which has ${counts[0]?.slots} of them.`;
    throw new DroverError('INVALID_ARGUMENT', `${problem} ${advice}`);
  }

  private async runUntil(limit: number, patience: number): Promise<void> {
    const deadline = performance.now() + patience;
    for (let polls = 0; ; polls++) {
      const turnsBefore = this.turns;
      const survey = await this.confirmed(await this.survey());
      const isQuiet = (seen: Survey) => isIdle(seen) && this.turns === turnsBefore;
      if (!isQuiet(survey)) {
        if (polls >= POLLS_WITHOUT_REST) await pause(POLL_PERIOD);
      } else if (await this.skip(survey, limit)) polls = 0;
      else if (isQuiet(await this.survey())) return;
      if (performance.now() > deadline) throw await this.timedOut(patience, limit, survey);
    }
  }

  /** A survey costs more than a short task, so the next waits briefly for the one that was released. */
  private async skip(survey: Survey, limit: number): Promise<boolean> {
    const turnEnded = new Promise<void>((resolve) => (this.onTurnEnded = resolve));
    const hasMoved = await this.skipper.skip(survey, limit);
    if (hasMoved) await settlesWithin(turnEnded, POLL_PERIOD);
    return hasMoved;
  }

  /** Queues are not read at one instant, and a call or a child's end may be on its way between two of them. */
  private async confirmed(survey: Survey): Promise<Survey> {
    if (survey.busy.length > 0) return survey;
    const hasFanOuts = survey.shards.some((shard) => shard.hasFanOuts);
    // The last child's end may not have reached its fan-out yet.
    if (hasFanOuts) await tendAllFanOuts(this.engine, this.handOffs.tender);
    return hasFanOuts || (isIdle(survey) && survey.shards.length > 1) ? this.survey() : survey;
  }

  private survey(): Promise<Survey> {
    return takeSurvey(this.engine, this.admin, this.shortestWindow);
  }

  private async timedOut(patience: number, limit: number, { busy }: Survey): Promise<DroverError> {
    const reasons = await Promise.all(busy.map((queue) => this.admin.queues.explain(queue).catch(() => [])));
    const sentences = [
      `The queues did not drain within ${formatDuration(patience)}.`,
      busy.length > 0 ? `Tasks are waiting or running in: ${busy.join(', ')}.` : 'Tasks keep coming due.',
      ...reasons.flatMap(([first]) => first?.message ?? []),
      ...(limit === Infinity ? ['For work that never ends, pass advance.'] : []),
      'For slow work, raise timeout.',
    ];
    return new DroverError('TIMEOUT', sentences.join(' '));
  }
}

function isIdle({ busy, shards }: Survey): boolean {
  return busy.length === 0 && !shards.some(({ hasHandOffs }) => hasHandOffs);
}
