import { createHash, randomUUID } from 'node:crypto';
import { DroverError, type Schema, type WorkflowOutline } from '@drover/core';
import { prefixWithin, type Branch, type Branches, type NodeSpec, type PlannedNode } from './node.js';

export interface PlanSettings {
  readonly name: string;
  readonly version: number;
  readonly input: Schema | undefined;
  readonly undoOnCancel: boolean;
  readonly signals: Readonly<Record<string, Schema>>;
  readonly initialData: (input: unknown) => unknown;
}

/** A workflow's nodes, each given its place. Every run of the workflow shares it. */
export interface Plan extends PlanSettings {
  /** The workflow's `steps`, then its `compensation`. */
  readonly branches: Branches;
  /** Differs if a journal written under one plan could be misread under the other. */
  readonly fingerprint: string;
  /** Tells it from the other plans in this process. */
  readonly instance: string;
  readonly awaitedSignals: ReadonlySet<string>;
  readonly outline: WorkflowOutline;
  node(id: string): PlannedNode;
}

export function createPlan(settings: PlanSettings, lists: readonly Branch<NodeSpec>[]): Plan {
  const byId = new Map<string, PlannedNode>();
  const branches = placeAll(lists, '', byId);
  const awaitedSignals = new Set([...byId.values()].flatMap(({ signal }) => signal ?? []));
  const declared = Object.keys(settings.signals);
  for (const signal of awaitedSignals) {
    if (declared.length === 0 || declared.includes(signal)) continue;
    const message = `Workflow "${settings.name}" waits for "${signal}", but its signals are: ${declared.join(', ')}.`;
    throw new DroverError('INVALID_ARGUMENT', message);
  }
  const shapes = [...byId.values()].map(({ id, type, signal, shape, undo }) => [id, type, signal, shape, !!undo]);
  return {
    ...settings,
    branches,
    instance: randomUUID(),
    awaitedSignals,
    fingerprint: createHash('sha256').update(JSON.stringify(shapes)).digest('hex').slice(0, 16),
    outline: outlineOf({ id: '', name: settings.name, type: 'workflow', branches }),
    node: (id) => byId.get(id) as PlannedNode,
  };
}

function placeAll(lists: readonly Branch<NodeSpec>[], parent: string, byId: Map<string, PlannedNode>): Branches {
  return lists.map(({ label, nodes }) => {
    const prefix = prefixWithin(parent, label === 'steps' ? undefined : label);
    const place = (spec: NodeSpec) => {
      const segment = spec.name.replace(/[%/[\]]/g, encodeURIComponent);
      const id = prefix + segment;
      const node = { ...spec, id, segment, branches: placeAll(spec.branches, id, byId) };
      byId.set(id, node);
      return node;
    };
    return { label, nodes: nodes.map(place) };
  });
}

function outlineOf({
  id,
  name,
  type,
  branches,
}: Omit<WorkflowOutline, 'branches'> & { branches: Branches }): WorkflowOutline {
  const drawn = branches.filter(({ label, nodes }) => label !== 'compensation' || nodes.length > 0);
  return { id, name, type, branches: drawn.map(({ label, nodes }) => ({ label, nodes: nodes.map(outlineOf) })) };
}
