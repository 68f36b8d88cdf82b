import { checkBoolean, type ErrorRecord } from '@drover/core';
import type { BlockOptions, ToBranch } from '../builder.js';
import { createNode, describeNode, nodesOf, prefixWithin, type Branches } from '../node.js';
import { noteObstacle } from '../run/failure.js';
import { Failure } from '../run/halt.js';
import type { Debt } from '../run/ledger.js';
import { listOwnUndos } from '../run/own-undos.js';
import type { Visit } from '../run/scope.js';
import { runSequence } from '../run/sequence.js';
import { giveUpCompensation, undoAll } from '../run/undo.js';

/** `from` is the ledger's next number when the block started: nothing before it can be the block's. */
type State = { from: number; error: ErrorRecord };

export function compensated(toBranch: ToBranch, name: string, options: BlockOptions<unknown>) {
  const owner = describeNode('compensated', name, options ?? null, ['steps', 'compensation', 'recover']);
  const { steps, compensation = [], recover = false } = options;
  checkBoolean(recover, `recover of ${owner}`);
  return createNode({
    type: 'compensated',
    name,
    shape: recover,
    branches: [toBranch('steps', steps, owner), toBranch('compensation', compensation, owner)],
    execute: (visit, branches) => runBlock(visit, branches, recover),
  });
}

/** Runs a block's steps and then `check`. If either fails, undoes the steps and runs the compensation. */
export async function runBlock(visit: Visit, branches: Branches, recover: boolean, check?: () => void) {
  const { run, cursor, path } = visit;
  const state = () => cursor.state<State>();
  const body = { ...visit, prefix: prefixWithin(path), isCaught: recover || visit.isCaught };
  const bodyCursor = cursor.child(0);
  listOwnUndos(visit, 'steps', body.prefix, state().from === undefined);
  if (state().from === undefined) cursor.save<State>({ from: run.ledger.next });
  if (!state().error) {
    try {
      await runSequence(nodesOf(branches, 0), body, bodyCursor);
      return check?.();
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      cursor.save<State>({ error: error.record });
    }
  }

  // From here on neither a cancellation nor another branch's failure interrupts: half a compensation helps no one.
  const { from, error } = state() as State;
  const cleanup = { ...visit, halt: run.stopped, error, prefix: prefixWithin(path, 'compensation'), isCaught: true };
  const cleanupCursor = cursor.child(1);
  const isBehind = ({ completed }: Debt) => !body.isCaught && completed === true;
  if (!cleanupCursor.hasStarted) await undoAll({ ...cleanup, prefix: body.prefix }, cursor, from, isBehind);
  if (!body.isCaught && nodesOf(branches, 1).length > 0) {
    noteObstacle(run.store, `the compensation of ${path ? `"${path}"` : 'the workflow'} has run`);
  }
  listOwnUndos(visit, 'compensation', cleanup.prefix, !cleanupCursor.hasStarted);
  await runSequence(nodesOf(branches, 1), cleanup, cleanupCursor, giveUpCompensation);
  if (recover) return { error };

  // The blocks around this one go on undoing, which must not take back what the compensation has just done.
  for await (const [number] of run.ledger.owed(from, cleanup.prefix)) run.ledger.close(number);
  throw new Failure(error);
}
