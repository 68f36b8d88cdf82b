import { applyBackoff, DroverError, judgeAttempt, messageOf, nextTurn, toErrorRecord, whenToRetry } from '@drover/core';
import { hasCode, holdOf } from '@drover/core';
import type { Policy } from '../policy.js';
import type { UndoContext } from '../step-context.js';
import { Attempt } from './attempt.js';
import type { ActivityState } from './cursor.js';
import { Failure } from './halt.js';
import type { Visit } from './scope.js';

/** Workers lost with no commit in between, and workers lost in all, before the code in flight gets the blame. */
const MAX_CRASHES_IN_A_ROW = 3;
const MAX_CRASHES = 10;

/** A piece of user code that a node needs run: a step, an undo, a test or a callback. */
export interface Activity<Value> {
  role: string;
  policy: Policy;
  work: (ctx: UndoContext) => Value | Promise<Value>;
  /** Stages what the value means for the node, which must end in `cursor.save`. It is stored with the data. */
  keep: (value: Value, attempts: number) => void;
  /** Called if a halt comes while the start is being stored, so that this worker never calls the code. */
  skip?: () => void;
  /** Of an undo: the role of the activity that it reverses, and whether that one finished. */
  undoes?: { role: string; completed?: boolean; generation?: number };
  /** Its first attempt does not wait until its start is stored. If it is quick, one commit then holds all of it. */
  isEager?: boolean;
}

/** Runs an activity until an attempt succeeds, going on from where the cursor has it. Throws a `Failure` if none does. */
export async function perform<Value>(visit: Visit, activity: Activity<Value>): Promise<void> {
  const { run, cursor, halt, path } = visit;
  let state = cursor.current.activity ?? { attempt: 1 };
  if (state.running && run.journal.crashes > 0) countCrashes(visit, activity, state);

  for (let called = false; ;) {
    if (state.wakeAt !== undefined) await sleepUntil(visit, state.wakeAt);
    run.throwIfHalted(halt);
    if (!state.running) cursor.track(Object.assign(state, { running: true, wakeAt: undefined }));
    run.store.position.add(path);
    try {
      // After a crash the start must be stored, to learn whether this code is the cause.
      if (!activity.isEager || called || run.journal.crashes > 0) await run.store.flush();
      // Each branch starts in its own turn of the event loop. Code that never waits then sees the changes of the branch
      // before it, and cannot clash with them.
      if (visit.lane.length > 0) await new Promise<void>(nextTurn);
      if (halt.abortReason && !called && !run.stopped.abortReason) activity.skip?.();
      run.throwIfHalted(halt);
      called = true;
      const next = await tryOnce(visit, activity, state);
      if (!next) return;
      cursor.track((state = next));
    } finally {
      run.store.position.delete(path);
    }
  }
}

export async function sleepUntil({ run, halt, path, cursor }: Visit, until: number): Promise<void> {
  while (run.journal.now() < until) {
    await run.waitingRoom.wait({ path, cursor, halt, until });
    run.throwIfHalted(halt);
  }
}

/** Returns the state for another attempt, if one is due. */
async function tryOnce<Value>(
  visit: Visit,
  activity: Activity<Value>,
  state: ActivityState,
): Promise<ActivityState | undefined> {
  const { run } = visit;
  const startedAt = run.journal.now();
  const attempt = new Attempt(visit, activity, state);
  let value;
  try {
    value = await attempt.run();
  } catch (error) {
    const hold = holdOf(error, run.journal);
    if (hold) await run.journal.hold(hold);
    // It is no fault of the step's, which a worker that has the secret can run.
    if (hasCode(error, 'NO_SECRET')) run.stop(error);
    run.throwIfHalted(visit.halt);
    // A test or callback that tripped over a proxy is simply called again. A step or undo may have had its effect, so
    // it uses an attempt.
    const isFree = attempt.needsPlainInput && activity.role !== 'step' && activity.role !== 'undo';
    if (isFree) return { attempt: state.attempt, checkpoint: state.checkpoint };
    return planRetry(visit, activity, state, error, startedAt);
  }
  run.store.makeRoom();
  try {
    if (attempt.draft || attempt.updates.length > 0) run.data.accept(attempt.draft, attempt.updates, visit.lane);
  } catch (error) {
    // The code has done its work. Running it again would not make its changes fit.
    throw new Failure(toErrorRecord(error), state.attempt);
  }
  activity.keep(value, state.attempt);
  return undefined;
}

async function planRetry<Value>(
  visit: Visit,
  { policy, role }: Activity<Value>,
  { attempt, checkpoint }: ActivityState,
  thrown: unknown,
  startedAt: number,
): Promise<ActivityState> {
  const { run, id } = visit;
  const verdict = judgeAttempt(thrown, attempt, policy.attempts);
  if (verdict.type === 'snooze') return { attempt, checkpoint, wakeAt: run.journal.now() + verdict.delay };
  const error = toErrorRecord(thrown);
  if (verdict.type === 'fail') throw new Failure(error, attempt);
  const when = await whenToRetry(
    verdict,
    (failures, cause) => applyBackoff(policy.backoff, failures, cause, `"${id}"`),
    (message, fault) => void run.ctx.log(`${message}: ${messageOf(fault)}`),
  );
  run.trace(visit, role, 'retrying', startedAt, { attempts: attempt, error });
  const wakeAt = typeof when === 'number' ? run.journal.now() + when : when.getTime();
  return { attempt: attempt + 1, checkpoint, wakeAt };
}

function countCrashes<Value>({ run, cursor, path, halt }: Visit, { role }: Activity<Value>, state: ActivityState) {
  run.throwIfHalted(halt);
  const crashes = (state.crashes ?? 0) + run.journal.crashes;
  if (run.journal.crashes < MAX_CRASHES_IN_A_ROW && crashes < MAX_CRASHES) {
    return cursor.trackInPassing(Object.assign(state, { crashes }));
  }
  const message = `The worker died ${crashes} times during the ${role} "${path}". Look for a crash or a lack of memory.`;
  throw new Failure(toErrorRecord(new DroverError('PROCESS_DIED', message)), state.attempt);
}
