import { asPermanent, checkKey, checkOptions, decode, encode, RECORD_PREFIX, toErrorRecord } from '@drover/core';
import type { AnyTask, Duration, Meta, StepType } from '@drover/core';
import type { Callback, Undo } from '../node.js';
import { checkChild, CHILD_OPTIONS, runCall, type CallState } from '../nodes/call.js';
import { endOfSleep, type SleepState } from '../nodes/sleep.js';
import { checkStep, runStep, STEP_OPTIONS } from '../nodes/step.js';
import { checkSignalIsDeclared, checkWait, deadlineOf, receiveValid, type WaitState } from '../nodes/wait-for.js';
import { sleepUntil } from '../run/activity.js';
import { Cursor } from '../run/cursor.js';
import { Failure } from '../run/halt.js';
import { OPEN_PREFIX } from '../run/keys.js';
import type { WorkflowRun } from '../run/run.js';
import type { Visit } from '../run/scope.js';
import { FanOutInputs } from './fan-out-inputs.js';
import { checkFanOut, FAN_OUT_OPTIONS, runFanOut, type FanOutState } from './fan-out.js';
import type { Flow } from './flow.js';
import { insideStep, stepAround } from './inside-step.js';

/** Before any deadline: a message has no time, and counts as having come in time. */
const MESSAGE_TIME = Number.MIN_SAFE_INTEGER / 2;

/** `result` is encoded. */
export type Outcome = { result?: string; attempts?: number; sent?: string };

/** One call of a method of `flow`, checked. */
export interface Request {
  readonly type: StepType;
  readonly name: string;
  readonly signal?: string;
  readonly undo?: Undo;
  /** When it could have gone on, as far as that is known. A wake goes by this, so that a race has its true winner. */
  dueAt(cursor: Cursor): number | undefined;
  /** Does what is left of it, as a node's `execute` does. */
  execute(visit: Visit): Promise<Outcome>;
}

/** What a `flow` hands its calls to. */
interface Listener {
  ask(toRequest: () => Request): Promise<unknown>;
  isSettled: (name: string) => boolean;
  cancel(reason: unknown): void;
}

export function createFlow(run: WorkflowRun, listener: Listener): Flow {
  let meta: unknown;
  const flow = {
    id: run.ctx.id,
    get meta() {
      return (meta ??= run.meta.copy()) as Meta;
    },
    step: (name: string, code: Callback, options?: object) => listener.ask(() => requestStep(run, name, code, options)),
    sleep: (name: string, length: Duration | Date) => listener.ask(() => requestSleep(run, name, length)),
    waitFor: (name: string, options?: object) => listener.ask(() => requestSignal(run, name, options)),
    call: (name: string, task: AnyTask, input?: unknown, options?: object) =>
      listener.ask(() => requestCall(run, listener.isSettled, name, task, input, options)),
    fanOut: (name: string, task: AnyTask, inputs: readonly unknown[], options?: object) =>
      listener.ask(() => requestFanOut(run, name, task, inputs, options)),
    cancel: (reason?: string) => (stepAround(run) ? run.cancel(reason) : listener.cancel(reason)),
  } satisfies Record<keyof Flow, unknown>;
  return flow as Flow;
}

/** Checks what every request has, and returns its name and how errors refer to it. */
function describe(type: StepType, given: unknown, options: unknown, known: string[]) {
  const name = checkKey(given, `The name of flow.${type}`);
  const owner = `${type} "${name}"`;
  checkOptions(options, known, `the options of ${owner}`);
  return { name, owner };
}

function requestStep(run: WorkflowRun, given: unknown, code: Callback, options = {}): Request {
  const { name, owner } = describe('step', given, options, STEP_OPTIONS);
  const { policy, undo } = checkStep(owner, code, options);
  const work: Callback = async (ctx) => {
    const result = await insideStep(run, owner, () => code(ctx));
    try {
      return encode(result, `The result of ${owner}`, run.maxDataSize);
    } catch (error) {
      // The code has done its work. Running it again would not make its result fit.
      throw asPermanent(error);
    }
  };
  const isUndoable = undo !== undefined;
  return {
    type: 'step',
    name,
    undo,
    dueAt: ({ current }) => current.activity?.wakeAt,
    execute: (visit) => runStep(visit, { policy, work, isUndoable, isEager: !isUndoable, keepsResult: true }),
  };
}

function requestSleep(run: WorkflowRun, given: unknown, length: Duration | Date): Request {
  const { name, owner } = describe('sleep', given, {}, []);
  const end = endOfSleep(owner, length, run.journal.now());
  const dueAt = (cursor: Cursor) => cursor.state<SleepState>().until ?? end;
  return {
    type: 'sleep',
    name,
    dueAt,
    async execute(visit) {
      if (visit.cursor.state<SleepState>().until === undefined) visit.cursor.save<SleepState>({ until: end });
      await sleepUntil(visit, dueAt(visit.cursor));
      return {};
    },
  };
}

function requestSignal(run: WorkflowRun, given: unknown, options = {}): Request {
  const { name, owner } = describe('waitFor', given, options, ['signal', 'timeout']);
  const { signal, timeout } = checkWait(owner, name, options);
  checkSignalIsDeclared(run.plan, signal);
  return {
    type: 'waitFor',
    name,
    signal,
    dueAt(cursor) {
      const arrival = run.mailbox.arrivalOf(signal);
      if (arrival !== undefined || cursor.state<WaitState>().value !== undefined) return MESSAGE_TIME + (arrival ?? 0);
      return deadlineOf(run, cursor, timeout);
    },
    async execute(visit) {
      const value = await receiveValid(visit, signal, timeout);
      const result = encodeOrFail(value, `Signal "${signal}"`, Infinity);
      const sent = visit.cursor.state<WaitState>().value;
      return { result, sent: sent === result ? undefined : sent };
    },
  };
}

function requestCall(
  run: WorkflowRun,
  isSettled: (name: string) => boolean,
  given: unknown,
  task: AnyTask,
  input: unknown,
  options = {},
): Request {
  const { name, owner } = describe('call', given, options, CHILD_OPTIONS);
  const child = checkChild(owner, task, options);
  const inputOf = isSettled(name) ? () => input : copyNow(input, `The input of task "${task.name}"`, run.maxDataSize);
  return {
    type: 'call',
    name,
    undo: child.undo,
    dueAt: (cursor) => timeOfEnd(run, cursor),
    execute: async (visit) => ({ result: await runCall(visit, child, inputOf, true) }),
  };
}

function requestFanOut(
  run: WorkflowRun,
  given: unknown,
  task: AnyTask,
  array: readonly unknown[],
  options = {},
): Request {
  const { name, owner } = describe('fanOut', given, options, FAN_OUT_OPTIONS);
  const fanOut = checkFanOut(owner, task, array, options);
  const copy = () => new FanOutInputs(task, array, run.maxDataSize);
  // By the journal and not by the playback, which may be a trial that holds the record back.
  const isSettled = run.store.get(RECORD_PREFIX + name) !== undefined;
  const isWritten = isSettled || new Cursor(run.store, OPEN_PREFIX + name).state<FanOutState>().isWritten;
  let inputs = isWritten ? undefined : copy();
  return {
    type: 'fanOut',
    name,
    undo: fanOut.undo,
    dueAt: (cursor) => timeOfEnd(run, cursor),
    async execute(visit) {
      const result = await runFanOut(visit, fanOut, () => (inputs ??= copy()));
      // A request lasts as long as the turn.
      inputs = undefined;
      return { result };
    },
  };
}

function timeOfEnd(run: WorkflowRun, cursor: Cursor): number | undefined {
  const { sent, end } = cursor.state<CallState>();
  const arrival = end ? 0 : sent && run.mailbox.arrivalOfEnd(sent.call);
  return arrival === undefined ? undefined : MESSAGE_TIME + arrival;
}

/** The function may change the value before the call starts. If it cannot be stored, that is the call's failure. */
function copyNow(value: unknown, what: string, maxSize: number): () => unknown {
  try {
    const text = encode(value, what, maxSize);
    return () => decode(text);
  } catch (error) {
    return () => Promise.reject(error);
  }
}

function encodeOrFail(value: unknown, what: string, maxSize: number): string {
  try {
    return encode(value, what, maxSize);
  } catch (error) {
    throw new Failure(toErrorRecord(error));
  }
}
