import { checkFunction, checkOptions } from '@drover/core';
import type { StepOptions } from '../builder.js';
import { createNode, describeNode, type Callback, type NodeSpec } from '../node.js';
import { ATTEMPT_OPTIONS, toPolicy, type AttemptOptions } from '../policy.js';
import { perform } from '../run/activity.js';
import type { Visit } from '../run/scope.js';
import type { UndoContext } from '../step-context.js';

const STEP_ATTEMPTS = 3;
const UNDO_ATTEMPTS = 10;

export type UndoOption<Undo> = Undo | (AttemptOptions & { run: Undo });

type State = { debt: number; attempts: number };

export function step(name: string, work: Callback, options: StepOptions<UndoContext> = {}) {
  const owner = describeNode('step', name, options, [...ATTEMPT_OPTIONS, 'undo']);
  checkFunction(work, `The code of ${owner}`);
  const policy = toPolicy(options, STEP_ATTEMPTS, owner);
  const undo = toUndo(options.undo, options, owner);

  async function execute(visit: Visit) {
    const { run, cursor } = visit;
    const state = () => cursor.state<State>();
    if (state().attempts === undefined) {
      // Before the first attempt: a step that is cut short may have had its effect.
      if (undo && state().debt === undefined) cursor.save<State>({ debt: run.ledger.open(visit) });
      const { debt } = state();
      const keep = (_: unknown, attempts: number) => {
        if (debt !== undefined) run.ledger.complete(debt, visit);
        cursor.save<State>({ attempts });
      };
      const isFirst = cursor.current.activity === undefined;
      const skip = () => isFirst && debt !== undefined && run.ledger.close(debt);
      await perform(visit, { role: 'step', policy, work, keep, skip });
    }
    return { attempts: state().attempts };
  }
  return createNode({ type: 'step', name, undo, execute });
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
