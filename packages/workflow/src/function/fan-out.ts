import { applyOptions, decode, DroverError, encode, hasCode, invalid, isOutOfReach } from '@drover/core';
import { notForWorkflows, queueName, sinkOf, toAwaitedChild, toErrorRecord, writeFanOut } from '@drover/core';
import type { AnyTask, CheckedTask, ErrorRecord, FanOutCounts, Meta, RunOptions } from '@drover/core';
import type { Undo } from '../node.js';
import { awaitEnd, callName, cancelChild, CHILD_OPTIONS, checkChild, resultOf, type CallState } from '../nodes/call.js';
import { SINGLE_ATTEMPT } from '../policy.js';
import { perform } from '../run/activity.js';
import { Failure, Halt, Interruption } from '../run/halt.js';
import type { EndedChild } from '../run/mailbox.js';
import type { Visit } from '../run/scope.js';
import type { FanOutInputs } from './fan-out-inputs.js';

// A fan-out is a call whose child the run writes itself, since the inputs need not fit in a journal. So it is awaited,
// cancelled and undone as any call is.

export const FAN_OUT_OPTIONS = [...CHILD_OPTIONS, 'attempts', 'backoff', 'timeout', 'expiresIn', 'key', 'keepResult'];

export interface FanOutState extends CallState {
  /** Of the inputs that it began with. */
  digest: string;
  /** The most children that any turn has written. */
  written: number;
  /** It needs its inputs no longer. */
  isWritten: boolean;
  /** Why the run gave up writing it. */
  abandoned: ErrorRecord;
}

export interface FanOut {
  task: AnyTask;
  undo: Undo | undefined;
  options: RunOptions;
}

export function checkFanOut(owner: string, task: AnyTask, inputs: unknown, given: object): FanOut {
  const { undo, meta } = checkChild(owner, task, given);
  if (!Array.isArray(inputs)) throw invalid(`The inputs of ${owner}`, 'an array', inputs);
  const { undo: _, ...options } = given as RunOptions & { undo?: unknown };
  const model: CheckedTask = { name: task.name, data: '' };
  applyOptions(model, options);
  if (task.version !== undefined && (model.attempts ?? model.timeout)) throw notForWorkflows(model);
  return { task, undo, options: { ...options, meta: decode(meta ?? '') as Meta | undefined } };
}

/** Returns its id and counts, encoded. */
export async function runFanOut(visit: Visit, fanOut: FanOut, inputsOf: () => FanOutInputs): Promise<string> {
  const state = () => visit.cursor.state<FanOutState>();
  if (!state().sent) await begin(visit, fanOut, inputsOf());
  if (!state().isWritten) await write(visit, fanOut, inputsOf());
  const end = await endOfFanOut(visit);
  const { abandoned } = state();
  if (abandoned && end.state !== 'completed') throw new Failure(abandoned);
  return withId(end.id, resultOf(visit, `The fan-out of task "${fanOut.task.name}"`, end));
}

/** Ends one that was open when the run was last held, without its inputs. */
export async function letGoOfFanOut(visit: Visit): Promise<string> {
  const end = visit.cursor.state<FanOutState>().sent && (await endOfFanOut(visit));
  if (end?.state !== 'completed') throw new Interruption();
  return withId(end.id, end.result);
}

async function endOfFanOut(visit: Visit): Promise<EndedChild> {
  const end = visit.cursor.state<FanOutState>().end ?? (await awaitEnd(visit));
  // It is not whole, and its children must not go on beside an undo or a second try.
  if (end.state === 'failed' && end.id) await visit.run.ctx.producer.dequeue(end.id);
  return end;
}

function withId(id: string, counts: string): string {
  return encode({ id, ...(decode(counts) as FanOutCounts) });
}

function begin(visit: Visit, { task, undo }: FanOut, inputs: FanOutInputs): Promise<void> {
  const { run, cursor } = visit;
  return perform(visit, {
    role: 'fanOut',
    policy: SINGLE_ATTEMPT,
    isEager: true,
    work: (ctx) => inputs.check(ctx.signal),
    keep() {
      const sent = { call: callName(visit), queue: task.queue };
      run.mailbox.expectEnd(sent.call);
      cursor.save<FanOutState>({ sent, digest: inputs.digest(), debt: undo ? run.ledger.open(visit) : undefined });
    },
  });
}

/** A halt leaves it unfinished, for `awaitEnd` to cancel. */
async function write(visit: Visit, fanOut: FanOut, inputs: FanOutInputs): Promise<void> {
  const { run, cursor, path, halt } = visit;
  const { sent } = cursor.state<FanOutState>() as FanOutState;
  run.store.position.add(path);
  try {
    await run.waitingRoom.showing([{ path, child: toAwaitedChild(sent) }], () => writeChildren(visit, fanOut, inputs));
    cursor.save<FanOutState>({ isWritten: true });
  } catch (error) {
    run.throwIfHalted(run.stopped);
    if (halt.abortReason) return;
    // The next turn goes on with it.
    if (isOutOfReach(error) || hasCode(error, 'REDIS_ERROR', 'STOPPED', 'NO_SECRET')) throw error;
    cursor.save<FanOutState>({ isWritten: true, abandoned: toErrorRecord(error) });
    cancelChild(visit);
  } finally {
    run.store.position.delete(path);
  }
}

/** Each turn sends them all, and Redis skips those that it has. So none is missing, whatever a failover has lost. */
async function writeChildren(visit: Visit, { task, options }: FanOut, inputs: FanOutInputs): Promise<void> {
  const { run, cursor, path } = visit;
  const { sent, digest } = cursor.state<FanOutState>() as FanOutState;
  const before = cursor.state<FanOutState>().written ?? 0;
  // No child may exist that the journal does not know of.
  await run.store.settle();
  run.throwIfHalted(visit.halt);

  const writing = new Halt(visit.halt);
  function* unlessChanged() {
    if (inputs.digest() !== digest) writing.abort(changedInputs(path));
    writing.signal.throwIfAborted();
    yield* inputs;
  }
  let written = 0;
  function onBatch({ length }: string[]) {
    if ((written += length) <= before || writing.abortReason) return;
    // A commit ends a row of crashes, so a run that gets further each time is not stopped for them.
    cursor.save<FanOutState>({ written });
    void run.store.flush();
  }

  const parent = { id: run.ctx.id, enqueuedAt: run.journal.enqueuedAt, call: sent.call };
  const writer = { sink: sinkOf(run.ctx.producer), maxDataSize: run.maxDataSize, parent, signal: writing.signal };
  const meta = options.meta ?? inheritedMeta(visit);
  try {
    await writeFanOut(writer, task, unlessChanged(), { ...options, meta, queue: queueName(sent.queue), onBatch });
  } finally {
    writing.release();
    // A chunk that is still on its way must not write to the cursor of a step that has ended.
    writing.abort(new Interruption());
  }
}

function inheritedMeta({ run }: Visit): Meta | undefined {
  const meta = run.meta.copy() as Meta;
  return Object.keys(meta).length > 0 ? meta : undefined;
}

function changedInputs(name: string): DroverError {
  const problem = `The task or the inputs of fanOut "${name}" changed while it was being written, so it was cancelled.`;
  const advice =
    "The function must give it the same array each time: make that from the run's input or a step's result.";
  return new DroverError('INCOMPATIBLE', `${problem} ${advice}`);
}
