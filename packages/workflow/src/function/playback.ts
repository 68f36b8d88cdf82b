import { asPermanent, decode, deferred, DroverError, fromErrorRecord, nextTick, nextTurn } from '@drover/core';
import type { AnyTask, Deferred, Duration, Meta, Settled, StepRecord } from '@drover/core';
import type { Callback } from '../node.js';
import type { WorkflowRun } from '../run/run.js';
import type { Flow, WorkflowFunction } from './flow.js';
import { stepAround } from './inside-step.js';
import { requestCall, requestSignal, requestSleep, requestStep, type Request } from './requests.js';

export const MAX_NAMES = 20_000;
/** How many results in a row are given before the event loop gets a turn. */
const MAX_IN_A_ROW = 1000;

const ignore = () => {};

/** Resolves once every promise callback that can run has run. */
export const drain = () => new Promise<void>(nextTick);

/** A request, and the promise that the function was given for it. */
export interface Asked {
  readonly request: Request;
  readonly answer: Deferred<unknown>;
  /** How many results the function had been given when it asked. */
  readonly epoch: number;
  /** The same for those that it asked for together, and higher for later ones. */
  readonly batch: number;
  record?: StepRecord;
}

/**
 * One call of a workflow's function. It is given the stored results one at a time, in the order in which they settled,
 * and gets as far as it can between two. So every playback takes the same path. None runs a step.
 */
export class Playback {
  readonly asked = new Map<string, Asked>();
  /** Those that have no record, and have not been taken from here yet. */
  unsettled: Asked[] = [];
  /** How the function ended, or the rule that it broke. */
  outcome: Settled | undefined;
  cancellation: { reason: unknown } | undefined;
  /** Whether there is something to catch up with. */
  hasNews = true;
  onNews: () => void = ignore;
  /** The name of the step that each error came from. */
  readonly origins = new WeakMap<object, string>();
  /** The highest order that the function had been given when it last asked for something. */
  lastAskedAfter = -1;
  /** Waits whose signal came after another result, and led to nothing at once. They may have lost a race. */
  readonly unheeded: Asked[] = [];
  /** The next to be given is last. */
  private readonly due: Asked[] = [];
  private epoch = 0;
  private latest = { epoch: 0, batch: 0 };
  private highestOrder = -1;
  private hasBegun = false;

  constructor(
    private readonly run: WorkflowRun,
    private readonly code: WorkflowFunction,
    private readonly recordOf: (name: string) => StepRecord | undefined,
  ) {}

  /** Gives the function all that is stored for it. It gets nothing more once it has ended. */
  async catchUp(): Promise<void> {
    if (!this.hasBegun) await this.begin();
    else if (this.due.length === 0) await drain();
    for (let next; !this.outcome && (next = this.due.pop());) {
      const { size } = this.asked;
      const wasOvertaken = next.epoch < this.epoch;
      this.give(next);
      await drain();
      const tookSignal = next.request.signal !== undefined && !next.record?.error;
      if (tookSignal && wasOvertaken && this.asked.size === size) this.unheeded.push(next);
      if (this.epoch % MAX_IN_A_ROW === 0) await new Promise<void>(nextTurn).then(drain);
    }
    this.hasNews = false;
  }

  /** For a name whose record may just have been stored. */
  offer(name: string): void {
    const asked = this.asked.get(name);
    if (asked && !asked.record && this.schedule(asked)) this.stir();
  }

  /** Another playback, as far as it gets with what this one has been given, except for these results. */
  async without(withheld: Iterable<string>): Promise<Playback> {
    const given = new Map(Array.from(this.asked, ([name, { record }]) => [name, record]));
    for (const name of withheld) given.delete(name);
    for (const { request } of this.due) given.delete(request.name);
    const trial = new Playback(this.run, this.code, (name) => given.get(name));
    await trial.catchUp();
    return trial;
  }

  /** Ends the function with an error that it cannot catch. */
  fail(error: unknown): void {
    this.end({ ok: false, error });
  }

  private begin(): Promise<void> {
    this.hasBegun = true;
    const { run } = this;
    const isSettled = (name: string) => this.recordOf(name) !== undefined;
    let meta: unknown;
    const flow = {
      id: run.ctx.id,
      get meta() {
        return (meta ??= run.meta.copy()) as Meta;
      },
      step: (name: string, code: Callback, options?: object) => this.ask(() => requestStep(run, name, code, options)),
      sleep: (name: string, length: Duration | Date) => this.ask(() => requestSleep(run, name, length)),
      waitFor: (name: string, options?: object) => this.ask(() => requestSignal(run, name, options)),
      call: (name: string, task: AnyTask, input?: unknown, options?: object) =>
        this.ask(() => requestCall(run, isSettled, name, task, input, options)),
      cancel: (reason?: string) => {
        if (stepAround(run)) return run.cancel(reason);
        if (!this.outcome) this.cancellation ??= { reason };
        this.stir();
      },
    } satisfies Record<keyof Flow, unknown>;
    const call = async () => this.code(run.input.original.copy(), flow as Flow);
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
      const { epoch, latest } = this;
      const asked = { answer, request, epoch, batch: latest.batch + (latest.epoch < epoch ? 1 : 0) };
      this.latest = asked;
      this.asked.set(request.name, asked);
      if (!this.outcome) this.lastAskedAfter = this.highestOrder;
      if (!this.schedule(asked)) this.unsettled.push(asked);
      this.stir();
    } catch (error) {
      this.fail(error);
      // The run waits for its steps before it ends.
      if (step) rejectQuietly(answer, asPermanent(error));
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

  /** Returns whether there is a record to give. One of another type is none. */
  private schedule(asked: Asked): boolean {
    const record = this.recordOf(asked.request.name);
    if (record?.type !== asked.request.type) return false;
    asked.record = record;
    let [low, high] = [0, this.due.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.due[middle]?.record?.order as number) > record.order) low = middle + 1;
      else high = middle;
    }
    this.due.splice(low, 0, asked);
    return true;
  }

  private give({ request, record, answer }: Asked): void {
    const { order, error, result } = record as StepRecord;
    this.epoch++;
    this.highestOrder = Math.max(this.highestOrder, order);
    if (!error) return answer.resolve(decode(result));
    const thrown = fromErrorRecord(error);
    this.origins.set(thrown, request.name);
    rejectQuietly(answer, thrown);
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

/** The function may come to await it later, or never. */
function rejectQuietly({ promise, reject }: Deferred<unknown>, error: unknown): void {
  promise.catch(ignore);
  reject(error);
}
