import { applySchema, checkFunction, decode, encode, fromErrorRecord, invalid, isTask } from '@drover/core';
import { END_CODES, keyOfParsed, type AnyTask } from '@drover/core';
import type { CallOptions } from '../builder.js';
import { createNode, describeNode, type Callback } from '../node.js';
import { SINGLE_ATTEMPT } from '../policy.js';
import { perform } from '../run/activity.js';
import { failure } from '../run/halt.js';
import { callTopic, type EndedChild } from '../run/mailbox.js';
import type { Visit } from '../run/scope.js';
import type { UndoContext } from '../step-context.js';
import { toUndo } from './step.js';

const ENDINGS = { failed: 'failed', cancelled: 'was cancelled', expired: 'expired' };

interface State {
  /** Where the child was sent, to cancel it there even if its definition has moved since. */
  sent: { call: string; queue: AnyTask['queue']; key?: string };
  debt: number;
  cancelled: boolean;
  end: EndedChild;
  handled: boolean;
}

export function call(
  name: string,
  task: AnyTask,
  inputOf: Callback = () => undefined,
  options: CallOptions<UndoContext, UndoContext, unknown> = {},
) {
  const owner = describeNode('call', name, options, ['onResult', 'undo']);
  if (!isTask(task)) throw invalid(`The task of ${owner}`, 'a task or workflow definition', task);
  checkFunction(inputOf, `The input of ${owner}`);
  const onResult = options.onResult === undefined ? undefined : checkFunction(options.onResult, `onResult of ${owner}`);
  const undo = toUndo(options.undo, {}, owner);

  async function execute(visit: Visit) {
    const { run, cursor, path } = visit;
    const state = () => cursor.state<State>();
    if (!state().sent) await send(visit, task, inputOf, undo !== undefined);
    const end = state().end ?? (await awaitEnd(visit));
    if (end.state !== 'completed') {
      if (state().cancelled) run.throwIfHalted(visit.halt);
      const message = `Task "${task.name}", called by "${path}", ${ENDINGS[end.state]}: ${end.error.message}`;
      throw failure(END_CODES[end.state], message, { id: end.id, cause: fromErrorRecord(end.error) });
    }
    if (!onResult || state().handled) return;
    // Also when halted: the child has done its work, and the undo may need its result.
    await perform(
      { ...visit, halt: run.stopped },
      {
        role: 'onResult',
        policy: SINGLE_ATTEMPT,
        work: (ctx) => onResult(ctx, decode(end.result)),
        keep: () => cursor.save<State>({ handled: true }),
      },
    );
  }
  return createNode({ type: 'call', name, undo, shape: task.name, execute });
}

function send(visit: Visit, task: AnyTask, inputOf: Callback, undoable: boolean): Promise<void> {
  const { run, cursor, path } = visit;
  const what = `input of task "${task.name}"`;
  return perform(visit, {
    role: 'call',
    policy: SINGLE_ATTEMPT,
    async work(ctx) {
      const input = encode(await inputOf(ctx), `The ${what}`, run.maxDataSize);
      const parsed = await applySchema(task.input, decode(input), what);
      ctx.signal.throwIfAborted();
      return { input, key: task.keyOf && keyOfParsed(task, parsed) };
    },
    keep({ input, key }) {
      const sent = { call: `${run.header.retries}:${path}`, queue: task.queue, key };
      run.mailbox.openCall({ ...sent, task: task.name, input });
      cursor.save<State>({ sent, debt: undoable ? run.ledger.open(visit) : undefined });
    },
  });
}

/** A halt cancels the child, and the wait goes on: the child's undos come before the parent's. */
async function awaitEnd(visit: Visit): Promise<EndedChild> {
  const { run, cursor, path } = visit;
  const { sent, debt } = cursor.state<State>() as State;
  await run.waitingRoom.listen();
  for (;;) {
    run.throwIfHalted(run.stopped);
    run.store.makeRoom();
    const end = run.mailbox.takeEnd(sent.call);
    if (end) {
      if (debt !== undefined && end.state === 'completed') run.ledger.complete(debt, visit);
      if (end.state !== 'completed' && end.needsAttention) run.ledger.noteChild(end.id, path);
      cursor.save<State>({ end });
      return end;
    }
    if (visit.halt.abortReason && !cursor.state<State>().cancelled) {
      run.store.append('cancels', sent);
      cursor.save<State>({ cancelled: true });
    }
    const halt = visit.halt.abortReason ? run.stopped : visit.halt;
    await run.waitingRoom.wait({ path, cursor, halt, call: callTopic(sent.call) });
  }
}
