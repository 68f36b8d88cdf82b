import { checkArray } from '@drover/core';
import type { ToBranch } from '../builder.js';
import { createNode, describeNode, nodesOf, prefixWithin, type Branches } from '../node.js';
import type { Visit } from '../run/scope.js';
import { runBranches, runSequence } from '../run/sequence.js';

const labelOf = (index: number) => `branch ${index + 1}`;

export function parallel(toBranch: ToBranch, name: string, lists: readonly unknown[]) {
  const owner = describeNode('parallel', name);
  checkArray(lists, `The branches of ${owner}`);
  const branches = Array.from(lists, (list, index) => toBranch(labelOf(index), list, owner));
  return createNode({ type: 'parallel', name, branches, execute });
}

function execute(visit: Visit, branches: Branches): Promise<void> {
  const { path, cursor } = visit;
  return runBranches(visit, branches.length, (index, halt) => {
    const scope = { ...visit, halt, prefix: prefixWithin(path, labelOf(index)), lane: [...visit.lane, path, index] };
    return runSequence(nodesOf(branches, index), scope, cursor.child(index));
  });
}
