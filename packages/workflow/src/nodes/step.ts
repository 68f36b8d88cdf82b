import { checkFunction, checkOptions } from '@drover/core';
import type { StepOptions } from '../builder.js';
import { createNode, describeNode, type Callback, type NodeSpec } from '../node.js';
import { ATTEMPT_OPTIONS, toPolicy, type AttemptOptions, type Policy } from '../policy.js';
import { perform } from '../run/activity.js';
import type { Visit } from '../run/scope.js';
import type { UndoContext } from '../step-context.js';

const STEP_ATTEMPTS = 3;
const UNDO_ATTEMPTS = 10;
export const STEP_OPTIONS = [...ATTEMPT_OPTIONS, 'undo'];

export type UndoOption<Undo> = Undo | (AttemptOptions & { run: Undo });

type State = { debt: number; attempts: number; result: string };

export interface StepWork {
  policy: Policy;
  work: Callback;
  isUndoable: boolean;
  isEager?: boolean;
  /** `work` returns its result encoded. What a node's step returns is ignored. */
  keepsResult?: boolean;
}

export function step(name: string, code: Callback, options: StepOptions<UndoContext> = {}) {
  const { policy, undo } = checkStep(describeNode('step', name, options, STEP_OPTIONS), code, options);
  const work = { policy, work: code, isUndoable: undo !== undefined };
  return createNode({ type: 'step', name, undo, execute: (visit) => runStep(visit, work) });
}

export function checkStep(owner: string, code: Callback, options: StepOptions<UndoContext>) {
  checkFunction(code, `The code of ${owner}`);
  return { policy: toPolicy(options, STEP_ATTEMPTS, owner), undo: toUndo(options.undo, options, owner) };
}

export async function runStep(visit: Visit, { policy, work, isUndoable, isEager, keepsResult }: StepWork) {
  const { run, cursor } = visit;
  const state = () => cursor.state<State>();
  if (state().attempts === undefined) {
    // Before the first attempt: a step that is cut short may have had its effect.
    if (isUndoable && state().debt === undefined) cursor.save<State>({ debt: run.ledger.open(visit) });
    const { debt } = state();
    const keep = (value: unknown, attempts: number) => {
      if (debt !== undefined) run.ledger.complete(debt, visit);
      cursor.save<State>({ attempts, result: keepsResult ? (value as string) : undefined });
    };
    const isFirst = cursor.current.activity === undefined;
    const skip = () => isFirst && debt !== undefined && run.ledger.close(debt);
    await perform(visit, { role: 'step', policy, work, keep, skip, isEager });
  }
  return state();
}

/** An undo has the backoff and timeout of its step unless it gives its own. */
export function toUndo(
  option: UndoOption<Callback> | undefined,
  { backoff, timeout }: AttemptOptions,
  owner: string,
): NodeSpec['undo'] {
  if (option === undefined) return undefined;
  const undo = typeof option === 'object' ? option : { run: option };
  const what = `the undo of ${owner}`;
  checkOptions(undo, [...ATTEMPT_OPTIONS, 'run'], what);
  return {
    run: checkFunction(undo.run, `The undo of ${owner}`),
    policy: toPolicy({ backoff, timeout, ...undo }, UNDO_ATTEMPTS, what),
  };
}
