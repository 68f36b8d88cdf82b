import { DroverError, invalid } from '@drover/core';
import type { Branch, NodeSpec } from '../node.js';

/** Checks a list of nodes that a user gave as an array, or as a function of the builder. */
export type ToBranch = (label: string, list: unknown, owner: string) => Branch<NodeSpec>;

export function checkList(label: string, nodes: unknown, owner: string): Branch<NodeSpec> {
  const where = `${label} of ${owner}`;
  if (!Array.isArray(nodes)) throw invalid(where, 'an array of nodes, or a function that returns one', nodes);
  const names = new Set<string>();
  for (const [index, node] of (nodes as (NodeSpec | undefined)[]).entries()) {
    if (node?.kind !== 'node') throw invalid(`Item ${index} in ${where}`, 'a node, such as w.step(…)', node);
    if (names.has(node.name)) {
      throw new DroverError(
        'INVALID_ARGUMENT',
        `Duplicate name: two nodes in ${where} are named "${node.name}". Rename one.`,
      );
    }
    names.add(node.name);
  }
  return { label, nodes: [...nodes] };
}
