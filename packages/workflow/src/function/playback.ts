import { asPermanent, decode, deferred, DroverError, fromErrorRecord } from '@drover/core';
import type { Deferred, Settled, StepRecord } from '@drover/core';
import type { WorkflowRun } from '../run/run.js';
import type { WorkflowFunction } from './flow.js';
import { stepAround } from './inside-step.js';
import { drain, quietly, yieldTurn } from './quietly.js';
import { RaceWatch } from './race-watch.js';
import { createFlow, type Request } from './requests.js';

const MAX_NAMES = 20_000;
/** How many results in a row are given before the event loop gets a turn. */
const MAX_IN_A_ROW = 1000;

type RecordOf = (name: string) => StepRecord | undefined;

/** A request, and what has come of it. */
export interface Asked {
  readonly request: Request;
  readonly answer: Deferred<unknown>;
  /** The order of the latest result that the function had been given when it asked. */
  readonly askedAfter: number;
  /** Of a wait: the same for those asked for with no `await` between, and higher for later ones. */
  readonly rank: number;
  record?: StepRecord;
  /** Once it has been given: whether the function then asked for nothing, and whether it had gone on before. */
  isUnheeded?: boolean;
  wasPassed?: boolean;
}

/** Of one that has a record. */
export const orderOf = ({ record }: Asked) => (record as StepRecord).order;

/**
 * One call of a workflow's function. It is given the stored results one at a time, in the order in which they settled,
 * and gets as far as it can between two. So every playback takes the same path. None runs a step.
 */
export class Playback {
  readonly asked = new Map<string, Asked>();
  /** Those that have no record, and have not been taken from here yet. */
  readonly unsettled: Asked[] = [];
  readonly waits: Asked[] = [];
  /** Set when a wait is asked for or given. */
  haveWaitsChanged = false;
  /** How the function ended, or the rule that it broke. */
  outcome: Settled | undefined;
  cancellation: { reason: unknown } | undefined;
  /** Whether there is something to catch up with. */
  hasNews = true;
  onNews = () => {};
  /** The name of the step that each error came from. */
  readonly origins = new WeakMap<object, string>();
  /** The `askedAfter` of the last request before the function's end. */
  lastAskedAfter = -1;
  /** Only a trial has one, since it slows promises. */
  races: RaceWatch | undefined;
  /** The next to be given is last. */
  private readonly due: Asked[] = [];
  private given = 0;
  private latestOrder = -1;
  private rank = 0;
  private isRankOpen = false;
  private hasBegun = false;

  constructor(
    private readonly run: WorkflowRun,
    private readonly code: WorkflowFunction,
    private readonly recordOf: RecordOf,
  ) {}

  /** Gives the function all that is stored for it. It gets nothing more once it has ended. */
  async catchUp(): Promise<void> {
    if (!this.hasBegun) await this.begin();
    else if (this.due.length === 0) await drain();
    while (this.isBehind) {
      if (!this.isStraight) await quietly(() => this.giveWhile(() => true));
      else if ((await this.giveWhile(() => this.isStraight)) === MAX_IN_A_ROW) await yieldTurn();
    }
    this.hasNews = false;
  }

  /** For a name whose record may just have been stored. */
  offer(name: string): void {
    const asked = this.asked.get(name);
    if (asked && !asked.record && this.schedule(asked)) this.stir();
  }

  /** Another playback, as far as it gets with what `alter` makes of the records that this one has been given. */
  async trial(alter: (given: Asked) => StepRecord | undefined): Promise<Playback> {
    const given = [...this.asked].filter(([, { isUnheeded }]) => isUnheeded !== undefined);
    const records = new Map(given.map(([name, asked]) => [name, alter(asked)]));
    const trial = new Playback(this.run, this.code, (name) => records.get(name));
    trial.races = new RaceWatch();
    await yieldTurn();
    await trial.catchUp();
    return trial;
  }

  /** The requests that the function would not have made without these results. */
  async following(results: Asked[]): Promise<Asked[]> {
    const withheld = new Set(results);
    const { asked } = await this.trial((given) => (withheld.has(given) ? undefined : given.record));
    return [...this.asked.values()].filter(({ request }) => !asked.has(request.name));
  }

  /** Ends the function with an error that it cannot catch. */
  fail(error: unknown): void {
    this.end({ ok: false, error });
  }

  private begin(): Promise<void> {
    this.hasBegun = true;
    const flow = createFlow(this.run, {
      ask: (toRequest) => this.ask(toRequest),
      isSettled: (name) => this.recordOf(name) !== undefined,
      cancel: (reason) => {
        if (!this.outcome) this.cancellation ??= { reason };
        this.stir();
      },
    });
    const call = async () => this.code(this.run.input.original.copy(), flow);
    call().then(
      (value) => this.end({ ok: true, value }),
      (error: unknown) => this.fail(error),
    );
    return drain();
  }

  private ask(toRequest: () => Request): Promise<unknown> {
    const answer = deferred<unknown>();
    const step = stepAround(this.run);
    try {
      const request = toRequest();
      this.check(request, step);
      const rank = request.signal === undefined ? 0 : this.rankOfWait();
      this.register({ request, answer, askedAfter: this.latestOrder, rank });
      void this.races?.watch(request.name, answer.promise);
    } catch (error) {
      this.fail(error);
      // The run waits for its steps before it ends.
      if (step) void quietly(() => answer.reject(asPermanent(error)));
    }
    return answer.promise;
  }

  private check({ type, name }: Request, step: string | undefined): void {
    if (step) {
      const advice =
        'A finished step does not run again, so call flow only from the function itself, outside any step.';
      throw new DroverError('INVALID_ARGUMENT', `flow.${type}("${name}") was called inside ${step}. ${advice}`);
    }
    if (this.asked.has(name)) {
      const advice = "Give each step a name of its own. In a loop, put the item's id in it.";
      throw new DroverError('INVALID_ARGUMENT', `The name "${name}" was used twice in one run. ${advice}`);
    }
    if (this.asked.size >= MAX_NAMES) {
      const advice = 'Do more in each step, or hand parts of the work to other workflows with flow.call.';
      throw new DroverError('TOO_LARGE', `A run can have ${MAX_NAMES} steps, and "${name}" is one more. ${advice}`);
    }
  }

  private rankOfWait(): number {
    if (this.isRankOpen) return this.rank;
    this.isRankOpen = true;
    void Promise.resolve().then(() => (this.isRankOpen = false));
    return ++this.rank;
  }

  private register(asked: Asked): void {
    this.asked.set(asked.request.name, asked);
    if (asked.request.signal !== undefined) {
      this.waits.push(asked);
      this.haveWaitsChanged = true;
    }
    if (!this.outcome) this.lastAskedAfter = asked.askedAfter;
    if (!this.schedule(asked)) this.unsettled.push(asked);
    this.stir();
  }

  /** Returns whether there is a record to give. One of another type is none. */
  private schedule(asked: Asked): boolean {
    const record = this.recordOf(asked.request.name);
    if (record?.type !== asked.request.type) return false;
    asked.record = record;
    let [low, high] = [0, this.due.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (orderOf(this.due[middle] as Asked) > record.order) low = middle + 1;
      else high = middle;
    }
    this.due.splice(low, 0, asked);
    return true;
  }

  private get isBehind(): boolean {
    return this.due.length > 0 && !this.outcome;
  }

  /** Whether the function awaits one thing only, which has succeeded. No promise can then be rejected on the side. */
  private get isStraight(): boolean {
    return this.asked.size === this.given + 1 && !this.due[0]?.record?.error;
  }

  /** Returns how many it gave. */
  private async giveWhile(condition: () => boolean): Promise<number> {
    let count = 0;
    for (; count < MAX_IN_A_ROW && this.isBehind && condition(); count++) {
      const [next, { size }] = [this.due.pop() as Asked, this.asked];
      next.wasPassed = this.lastAskedAfter > next.askedAfter;
      this.give(next);
      await drain();
      next.isUnheeded = this.asked.size === size && !this.outcome;
    }
    return count;
  }

  private give({ request, record, answer }: Asked): void {
    const { order, error, result } = record as StepRecord;
    this.given++;
    this.latestOrder = Math.max(this.latestOrder, order);
    if (request.signal !== undefined) this.haveWaitsChanged = true;
    if (!error) return answer.resolve(decode(result));
    const thrown = fromErrorRecord(error);
    this.origins.set(thrown, request.name);
    answer.reject(thrown);
  }

  private end(outcome: Settled): void {
    this.outcome ??= outcome;
    this.stir();
  }

  private stir(): void {
    this.hasNews = true;
    this.onNews();
  }
}
