import { checkInteger } from '@drover/core';
import type { LoopOptions, ToBranch } from '../builder.js';
import { createNode, describeNode, nodesOf, prefixWithin, type Branches } from '../node.js';
import { ATTEMPT_OPTIONS, toPolicy, type AttemptOptions } from '../policy.js';
import { toRule, type Decision, type Test } from '../rules.js';
import { perform } from '../run/activity.js';
import { failure } from '../run/halt.js';
import type { Visit } from '../run/scope.js';
import { runSequence } from '../run/sequence.js';
import type { UndoContext } from '../step-context.js';

const DEFAULT_MAX_ROUNDS = 10_000;

type State = { decision: Decision; round: number };

export function condition(
  toBranch: ToBranch,
  name: string,
  test: Test<UndoContext>,
  options: AttemptOptions & { whenTrue?: unknown; whenFalse?: unknown },
) {
  const owner = describeNode('condition', name, options ?? null, [...ATTEMPT_OPTIONS, 'whenTrue', 'whenFalse']);
  const decide = decider(test, options, owner);
  const { whenTrue = [], whenFalse = [] } = options;

  async function execute(visit: Visit, branches: Branches) {
    const decision = await decide(visit);
    const prefix = prefixWithin(visit.path, decision.result ? 'whenTrue' : 'whenFalse');
    await runSequence(nodesOf(branches, decision.result ? 0 : 1), { ...visit, prefix }, visit.cursor.child(0));
    return { decision };
  }
  const branches = [toBranch('whenTrue', whenTrue, owner), toBranch('whenFalse', whenFalse, owner)];
  return createNode({ type: 'condition', name, branches, execute });
}

export function loop(
  toBranch: ToBranch,
  name: string,
  test: Test<UndoContext>,
  steps: unknown,
  options: LoopOptions = {},
) {
  const owner = describeNode('loop', name, options, [...ATTEMPT_OPTIONS, 'maxRounds']);
  const decide = decider(test, options, owner);
  const maxRounds = checkInteger(options.maxRounds ?? DEFAULT_MAX_ROUNDS, `maxRounds of ${owner}`, 1);

  async function execute(visit: Visit, branches: Branches) {
    const { cursor, path } = visit;
    const body = cursor.child(0);
    for (let { round = 0 } = cursor.state<State>(); ; round++) {
      const decision = await decide({ ...visit, path: `${path}[${round}]` });
      if (!decision.result) return { decision };
      if (round >= maxRounds && !body.hasStarted) {
        const message = `The test of loop "${path}" still holds after ${round} rounds. If that is right, raise maxRounds.`;
        throw failure('TOO_LARGE', message);
      }
      await runSequence(nodesOf(branches, 0), { ...visit, prefix: prefixWithin(path, round) }, body);
      cursor.save<State>({ round: round + 1, decision: undefined });
      body.restart(round + 1);
    }
  }
  return createNode({ type: 'loop', name, branches: [toBranch('steps', steps, owner)], execute });
}

/** Makes the function that gives a visit's stored decision, or takes and stores it. */
function decider(test: Test<UndoContext>, options: AttemptOptions, owner: string) {
  const { decide } = toRule(test, `The test of ${owner}`);
  const policy = toPolicy(options, 1, owner);
  return async (visit: Visit): Promise<Decision> => {
    const { cursor } = visit;
    const keep = (decision: Decision) => cursor.save<State>({ decision });
    if (!cursor.state<State>().decision) await perform(visit, { role: 'test', policy, work: decide, keep });
    return cursor.state<State>().decision as Decision;
  };
}
