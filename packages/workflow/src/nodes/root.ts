import { encode, toErrorRecord } from '@drover/core';
import type { Branches, PlannedNode } from '../node.js';
import type { Ending, Interpreter } from '../plan.js';
import { Cursor } from '../run/cursor.js';
import { Failure, Interruption } from '../run/halt.js';
import { restorePlace } from '../run/place.js';
import type { WorkflowRun } from '../run/run.js';
import { runSequence } from '../run/sequence.js';
import type { Store } from '../run/store.js';
import { giveUpCompensation } from '../run/undo.js';
import { runBlock } from './compensated.js';

const ROOT = 'at';

export function interpretNodes(run: WorkflowRun, branches: Branches, byId: Map<string, PlannedNode>): Interpreter {
  return {
    runToEnd: () => runRoot(run, branches),
    async findUndo({ id }) {
      const { type, undo } = byId.get(id) as PlannedNode;
      return undo && { type, undo };
    },
    compensate(scope, cursor, { id, path, iteration }) {
      const node = byId.get(id) as PlannedNode;
      const prefix = path.slice(0, -node.segment.length);
      return runSequence([node], { ...scope, prefix, iteration, isCaught: true }, cursor, giveUpCompensation);
    },
  };
}

export function reopenNodes(store: Store, now: number): number {
  store.remove(ROOT);
  // The first release would give such a step its old key.
  return restorePlace(store, `${ROOT}/0`, now) ? 2 : 1;
}

/** Runs the workflow as the outermost block. */
async function runRoot(run: WorkflowRun, branches: Branches): Promise<Ending> {
  const cursor = new Cursor(run.store, ROOT);
  const visit = { run, id: '', path: '', prefix: '', halt: run.forward, lane: [], cursor };
  try {
    await runBlock(visit, branches, false, () => checkResult(run));
  } catch (error) {
    if (error instanceof Failure) return { error: error.record };
    if (!(error instanceof Interruption)) throw error;
  }
  return { result: run.data.value };
}

/** A result that cannot be stored fails the run, so it has to be found while the steps can still be undone. */
function checkResult(run: WorkflowRun): void {
  try {
    encode(run.data.value, 'ctx.data', run.maxDataSize);
  } catch (error) {
    throw new Failure(toErrorRecord(error));
  }
}
