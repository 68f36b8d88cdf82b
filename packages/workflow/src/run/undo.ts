import { perform } from './activity.js';
import type { Cursor } from './cursor.js';
import { noteObstacle, noteUndo } from './failure.js';
import { failure, Failure } from './halt.js';
import { INDEX } from './keys.js';
import type { Debt } from './ledger.js';
import type { WorkflowRun } from './run.js';
import type { Scope, Visit } from './scope.js';

const GONE =
  "The workflow's code no longer has this undo, or ends before it. Deploy code that has it, and retry the run.";

/**
 * Undoes, latest first, the ledger's entries from number `from` that lie within `scope`. `isBehind` tells a step that
 * would not run again if the run went on where it failed, which it then cannot.
 */
export async function undoAll(scope: Scope, cursor: Cursor, from: number, isBehind?: (debt: Debt) => boolean) {
  const { ledger, store, beforeSuspension } = scope.run;
  // A wake amid the undos need not look again at all that are done.
  const placeKey = `${INDEX}${cursor.key}/undoing`;
  let place = store.read<number>(placeKey);
  const notePlace = () => store.write(placeKey, place);
  beforeSuspension.add(notePlace);
  for await (const [number, debt] of ledger.owed(from, scope.prefix, place)) {
    place = number;
    if (isBehind?.(debt)) noteObstacle(store, `the earlier step "${debt.path}" has been undone`);
    await undo(scope, cursor, debt, () => ledger.close(number));
  }
  beforeSuspension.delete(notePlace);
  if (store.get(placeKey) !== undefined) store.remove(placeKey);
}

/** Notes a node of a compensation that failed, so that the rest of its list can go on. */
export function giveUpCompensation({ run, id, path, iteration, error }: Visit, { message }: Failure): void {
  run.ledger.giveUp({ kind: 'compensation', id, path, iteration, error, message, retries: run.header.retries });
}

/** Gives new attempts to the undos and compensations that failed before an operator's latest retry. */
export async function retryUnpaid(root: Scope, cursor: Cursor): Promise<void> {
  const { ledger, interpreter, header } = root.run;
  for (const [key, debt] of ledger.unpaid()) {
    if (debt.retries === header.retries) continue;
    const scope = { ...root, error: debt.error };
    if (debt.kind === 'undo') {
      await undo(scope, cursor, debt, () => ledger.forget(key));
      continue;
    }
    await interpreter.compensate?.(scope, cursor, debt);
    ledger.forget(key);
    cursor.restart(0);
  }
}

/** A child's undos are its own to retry. The run only looks whether someone has seen to them. */
export async function recheckChildren({ ledger, ctx }: WorkflowRun): Promise<void> {
  for (const id of ledger.children) {
    const child = await ctx.producer.get(id);
    // One that is being retried has taken its flag down, and may yet raise it again.
    if (!child || (child.finishedAt && !child.needsAttention)) ledger.forgetChild(id);
  }
}

/** `strike` takes the debt off its list, whether it was paid or given up. */
async function undo(scope: Scope, cursor: Cursor, debt: Debt, strike: () => void): Promise<void> {
  const { run, error } = scope;
  const { id, path, iteration, completed, generation } = debt;
  const { type = 'step', undo } = (await run.interpreter.findUndo(debt)) ?? {};
  const visit: Visit = { ...scope, id, path, iteration, cursor };
  const startedAt = cursor.state<{ undoSince: number }>().undoSince ?? run.journal.now();
  if (!cursor.current.activity) cursor.save({ undoSince: startedAt });
  const finish = () => {
    strike();
    cursor.save({ undoSince: undefined });
  };
  try {
    if (!undo) throw failure('INCOMPATIBLE', GONE);
    await perform(visit, {
      role: 'undo',
      policy: undo.policy,
      work: undo.run,
      undoes: { role: type, completed, generation },
      keep(_, attempts) {
        finish();
        noteUndo(run.store, run.trace(visit, type, 'undone', startedAt, { attempts }));
      },
    });
  } catch (thrown) {
    if (!(thrown instanceof Failure)) throw thrown;
    finish();
    run.ledger.giveUp({ ...debt, error, message: thrown.message, retries: run.header.retries });
    const details = { error: thrown.record, attempts: thrown.attempts };
    noteUndo(run.store, run.trace(visit, type, 'undo-failed', startedAt, details));
  }
}
