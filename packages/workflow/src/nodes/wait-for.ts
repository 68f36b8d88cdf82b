import { applySchema, checkFunction, checkName, decode, formatDuration, toErrorRecord, toMillis } from '@drover/core';
import { DroverError, type Duration } from '@drover/core';
import type { WaitForOptions } from '../builder.js';
import { createNode, describeNode } from '../node.js';
import type { PlanSettings } from '../plan.js';
import { SINGLE_ATTEMPT } from '../policy.js';
import { perform } from '../run/activity.js';
import type { Cursor } from '../run/cursor.js';
import { failure } from '../run/halt.js';
import { signalTopic } from '../run/mailbox.js';
import type { WorkflowRun } from '../run/run.js';
import type { Visit } from '../run/scope.js';
import type { UndoContext } from '../step-context.js';

/** `value` is the signal that this visit has taken, as it was sent, and `key` stands for its idempotency key. */
export type WaitState = { value: string; key: string; handled: boolean };

export function waitFor(name: string, options: WaitForOptions<UndoContext, unknown> & { signal?: string } = {}) {
  const owner = describeNode('waitFor', name, options, ['signal', 'timeout', 'onSignal']);
  const { signal, timeout } = checkWait(owner, name, options);
  const onSignal = options.onSignal === undefined ? undefined : checkFunction(options.onSignal, `onSignal of ${owner}`);

  async function execute(visit: Visit) {
    const { cursor } = visit;
    if (cursor.state<WaitState>().handled) return;
    const value = await receiveValid(visit, signal, timeout);
    if (!onSignal) return;
    await perform(visit, {
      role: 'onSignal',
      policy: SINGLE_ATTEMPT,
      work: (ctx) => onSignal(ctx, value),
      keep: () => cursor.save<WaitState>({ handled: true }),
    });
  }
  return createNode({ type: 'waitFor', name, signal, shape: onSignal !== undefined, execute });
}

export function checkWait(owner: string, name: string, { signal, timeout }: { signal?: string; timeout?: Duration }) {
  return {
    signal: checkName(signal ?? name, `signal of ${owner}`),
    timeout: timeout === undefined ? undefined : toMillis(timeout, `timeout of ${owner}`),
  };
}

export function deadlineOf({ journal }: WorkflowRun, { current }: Cursor, timeout: number | undefined) {
  return timeout === undefined ? undefined : (current.since ?? journal.now()) + timeout;
}

/** A workflow that declares no signals takes any. */
export function takesSignal({ signals }: PlanSettings, signal: string): boolean {
  return Object.hasOwn(signals, signal) || Object.keys(signals).length === 0;
}

export function checkSignalIsDeclared(settings: PlanSettings, signal: string): void {
  if (takesSignal(settings, signal)) return;
  const declared = Object.keys(settings.signals).join(', ');
  const message = `Workflow "${settings.name}" waits for "${signal}", but its signals are: ${declared}.`;
  throw new DroverError('INVALID_ARGUMENT', message);
}

/** A value that its schema refuses is the sender's mistake, and no reason to fail the run. It goes on waiting. */
export async function receiveValid(visit: Visit, signal: string, timeout: number | undefined): Promise<unknown> {
  const { run, cursor } = visit;
  const { signals } = run.plan;
  const schema = Object.hasOwn(signals, signal) ? signals[signal] : undefined;
  for (;;) {
    const text = cursor.state<WaitState>().value ?? (await receive(visit, signal, timeout));
    try {
      return await applySchema(schema, decode(text), `signal "${signal}"`);
    } catch (thrown) {
      const error = toErrorRecord(thrown);
      run.mailbox.releaseKey(cursor.state<WaitState>().key);
      cursor.save<WaitState>({ value: undefined, key: undefined });
      run.trace(visit, 'waitFor', 'retrying', cursor.current.since ?? 0, { error });
      void run.ctx.log(`A signal was dropped. ${error.message}`);
    }
  }
}

function receive(visit: Visit, signal: string, timeout: number | undefined): Promise<string> {
  const { run, cursor, path } = visit;
  const until = deadlineOf(run, cursor, timeout);
  return run.waitingRoom.showing([{ path, signal, until }], () => receiveBy(visit, signal, until, timeout));
}

async function receiveBy({ run, cursor, halt, path, rank }: Visit, signal: string, until?: number, timeout?: number) {
  await run.waitingRoom.listen();
  for (;;) {
    while (run.mailbox.mustFetch(signal) && !halt.abortReason) await run.mailbox.fetch(signal);
    // It may have been woken for a signal, which is then another branch's to take.
    if (halt.abortReason) run.waitingRoom.offerSignals();
    run.throwIfHalted(halt);
    run.store.makeRoom();
    const { value, key } = run.mailbox.takeSignal(signal) ?? {};
    if (value !== undefined) {
      cursor.save<WaitState>({ value, key });
      return value;
    }
    if (until !== undefined && run.journal.now() >= until) {
      throw failure('TIMEOUT', `Signal "${signal}" did not reach "${path}" within ${formatDuration(timeout ?? 0)}.`);
    }
    await run.waitingRoom.wait({ path, cursor, halt, until, signal: signalTopic(signal), rank });
  }
}
