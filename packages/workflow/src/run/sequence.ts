import { DroverError, type ErrorRecord } from '@drover/core';
import type { PlannedNode } from '../node.js';
import type { Cursor } from './cursor.js';
import { isFailing, noteFailure } from './failure.js';
import { Failure, Halt, Interruption } from './halt.js';
import { keepPlace } from './place.js';
import type { Scope, Visit } from './scope.js';

/** Runs a list of nodes from where its cursor is. With `tolerate`, a node that fails does not end the list. */
export async function runSequence(
  nodes: readonly PlannedNode[],
  scope: Scope,
  cursor: Cursor,
  tolerate?: (visit: Visit, failure: Failure) => void,
): Promise<void> {
  const { run, prefix, halt, lane, iteration, error, isCaught } = scope;
  const { ended } = cursor.current;
  if (ended) throw ended === 'interrupted' ? new Interruption() : new Failure(ended);

  for (let node; (node = nodes[cursor.current.at]);) {
    // A node that has started is entered even when halted: it may have a child to cancel or a compensation to finish.
    if (cursor.current.since === undefined) {
      run.throwIfHalted(halt);
      cursor.begin(run.journal.now());
    }
    const startedAt = cursor.current.since ?? 0;
    const visit: Visit = {
      run,
      prefix,
      halt,
      lane,
      iteration,
      error,
      isCaught,
      id: node.id,
      path: prefix + node.segment,
      cursor,
    };
    try {
      const outcome = await node.execute(visit, node.branches);
      run.trace(visit, node.type, 'completed', startedAt, outcome ?? undefined);
    } catch (thrown) {
      if (thrown instanceof Interruption) {
        run.trace(visit, node.type, 'cancelled', startedAt);
        endEarly(visit, node, 'interrupted');
      }
      if (!(thrown instanceof Failure)) throw thrown;
      const details = { error: thrown.record, attempts: thrown.attempts };
      const entry = run.trace(visit, node.type, 'failed', startedAt, details);
      if (!isCaught) noteFailure(run.store, entry);
      if (!tolerate) {
        endEarly(visit, node, thrown.record);
        throw new Failure(thrown.record);
      }
      tolerate(visit, thrown);
    }
    cursor.advance();
  }
}

function endEarly({ run, cursor }: Visit, { afresh }: PlannedNode, why: ErrorRecord | 'interrupted'): void {
  if (isFailing(run.store)) keepPlace(run.store, cursor, afresh);
  cursor.end(why);
}

/**
 * Runs `count` branches at once. The first to fail halts the others, and its failure is thrown when all have come to
 * rest, so that no undo overlaps the step that it undoes.
 */
export async function runBranches(
  visit: Visit,
  count: number,
  branch: (index: number, halt: Halt) => Promise<void>,
): Promise<void> {
  const { run, cursor, path } = visit;
  const halt = new Halt(visit.halt);
  const haltOthers = () => halt.abort(new DroverError('TASK_CANCELLED', `Another branch of "${path}" failed.`));
  const firstError = () => cursor.state<{ error: Failure['record'] }>().error;
  let interrupted = false;
  if (firstError()) haltOthers();

  const follow = async (index: number) => {
    try {
      await branch(index, halt);
    } catch (error) {
      if (error instanceof Interruption) interrupted = true;
      else if (!(error instanceof Failure)) run.stop(error);
      else if (!firstError()) {
        cursor.save({ error: error.record });
        haltOthers();
      }
    }
  };
  await run.groups.fork(cursor.key, halt, count, follow);
  halt.release();

  run.throwIfHalted(run.stopped);
  const error = firstError();
  if (error) throw new Failure(error);
  if (interrupted) throw new Interruption();
}
