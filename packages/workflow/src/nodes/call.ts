import { applySchema, checkFunction, decode, encode, fromErrorRecord, invalid, isTask } from '@drover/core';
import {
  checkMeta,
  checkPriority,
  END_CODES,
  keyOfParsed,
  toAwaitedChild,
  type AnyTask,
  type ChildCall,
} from '@drover/core';
import type { CallOptions, ChildOptions } from '../builder.js';
import { createNode, describeNode, type Callback, type Undo } from '../node.js';
import { SINGLE_ATTEMPT } from '../policy.js';
import { perform } from '../run/activity.js';
import { failure } from '../run/halt.js';
import { callTopic, type EndedChild } from '../run/mailbox.js';
import type { Visit } from '../run/scope.js';
import type { UndoContext } from '../step-context.js';
import { toUndo, type UndoOption } from './step.js';

const ENDINGS = { failed: 'failed', cancelled: 'was cancelled', expired: 'expired' };
export const CHILD_OPTIONS = ['undo', 'priority', 'meta'];

export interface CallState {
  /** Where the child was sent, to cancel it there even if its definition has moved since. */
  sent: { call: string; queue: AnyTask['queue']; key?: string };
  debt: number;
  cancelled: boolean;
  end: EndedChild;
  handled: boolean;
}

/** What to enqueue. */
interface Child extends Pick<ChildCall, 'priority' | 'meta'> {
  task: AnyTask;
  undo: Undo | undefined;
}

export function call(
  name: string,
  task: AnyTask,
  inputOf: Callback = () => undefined,
  options: CallOptions<UndoContext, UndoContext, unknown> = {},
) {
  const owner = describeNode('call', name, options, ['onResult', ...CHILD_OPTIONS]);
  const child = checkChild(owner, task, options);
  checkFunction(inputOf, `The input of ${owner}`);
  const onResult = options.onResult === undefined ? undefined : checkFunction(options.onResult, `onResult of ${owner}`);

  async function execute(visit: Visit) {
    const { run, cursor } = visit;
    const result = await runCall(visit, child, inputOf);
    if (!onResult || cursor.state<CallState>().handled) return;
    // Also when halted: the child has done its work, and the undo may need its result.
    await perform(
      { ...visit, halt: run.stopped },
      {
        role: 'onResult',
        policy: SINGLE_ATTEMPT,
        work: (ctx) => onResult(ctx, decode(result)),
        keep: () => cursor.save<CallState>({ handled: true }),
      },
    );
  }
  return createNode({ type: 'call', name, undo: child.undo, shape: task.name, afresh: callAfresh, execute });
}

export function checkChild(
  owner: string,
  task: AnyTask,
  { undo, priority, meta }: ChildOptions & { undo?: UndoOption<Callback> },
): Child {
  if (!isTask(task)) throw invalid(`The task of ${owner}`, 'a task or workflow definition', task);
  return {
    task,
    undo: toUndo(undo, {}, owner),
    priority: priority === undefined ? undefined : checkPriority(priority, `priority of ${owner}`),
    meta: meta === undefined ? undefined : checkMeta(meta, `meta of ${owner}`),
  };
}

/** A second try has a new child, unless the first has completed. */
export const callAfresh = (state: Partial<CallState>) => (state.end?.state === 'completed' ? state : {});

/** Returns the child's result, encoded. */
export async function runCall(visit: Visit, child: Child, inputOf: Callback, isEager?: boolean): Promise<string> {
  const state = () => visit.cursor.state<CallState>();
  if (!state().sent) await send(visit, child, inputOf, isEager);
  return resultOf(visit, `Task "${child.task.name}"`, state().end ?? (await awaitEnd(visit)));
}

/** Throws unless the child has completed. `what` names it in the error. */
export function resultOf({ run, cursor, path, halt }: Visit, what: string, end: EndedChild): string {
  if (end.state === 'completed') return end.result;
  if (cursor.state<CallState>().cancelled) run.throwIfHalted(halt);
  const message = `${what}, called by "${path}", ${ENDINGS[end.state]}: ${end.error.message}`;
  throw failure(END_CODES[end.state], message, { id: end.id, cause: fromErrorRecord(end.error) });
}

export const callName = ({ run, path }: Visit) => `${run.header.retries}:${path}`;

function send(visit: Visit, { task, undo, priority, meta }: Child, inputOf: Callback, isEager?: boolean) {
  const { run, cursor } = visit;
  const what = `input of task "${task.name}"`;
  return perform(visit, {
    role: 'call',
    policy: SINGLE_ATTEMPT,
    isEager,
    async work(ctx) {
      const input = encode(await inputOf(ctx), `The ${what}`, run.maxDataSize);
      const parsed = await applySchema(task.input, decode(input), what);
      ctx.signal.throwIfAborted();
      return { input, key: task.keyOf && keyOfParsed(task, parsed) };
    },
    keep({ input, key }) {
      const sent = { call: callName(visit), queue: task.queue, key };
      run.mailbox.openCall({ ...sent, task: task.name, input, priority, meta });
      cursor.save<CallState>({ sent, debt: undo ? run.ledger.open(visit) : undefined });
    },
  });
}

export function awaitEnd(visit: Visit): Promise<EndedChild> {
  const { run, cursor, path } = visit;
  const child = toAwaitedChild((cursor.state<CallState>() as CallState).sent);
  return run.waitingRoom.showing([{ path, child }], () => receiveEnd(visit));
}

/** A halt cancels the child, and the wait goes on: the child's undos come before the parent's. */
async function receiveEnd(visit: Visit): Promise<EndedChild> {
  const { run, cursor, path } = visit;
  const { sent, debt } = cursor.state<CallState>() as CallState;
  await run.waitingRoom.listen();
  for (;;) {
    run.throwIfHalted(run.stopped);
    run.store.makeRoom();
    const end = run.mailbox.takeEnd(sent.call);
    if (end) {
      if (debt !== undefined && end.state === 'completed') run.ledger.complete(debt, visit);
      if (end.state !== 'completed' && end.needsAttention) run.ledger.noteChild(end.id, path);
      cursor.save<CallState>({ end });
      return end;
    }
    if (visit.halt.abortReason) cancelChild(visit);
    const halt = visit.halt.abortReason ? run.stopped : visit.halt;
    await run.waitingRoom.wait({ path, cursor, halt, call: callTopic(sent.call) });
  }
}

export function cancelChild({ run, cursor }: Visit): void {
  const { sent, cancelled } = cursor.state<CallState>() as CallState;
  if (cancelled) return;
  run.store.append('cancels', sent);
  cursor.save<CallState>({ cancelled: true });
}
