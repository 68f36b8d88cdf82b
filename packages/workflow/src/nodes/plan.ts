import { createHash, randomUUID } from 'node:crypto';
import type { WorkflowOutline } from '@drover/core';
import { RunData } from '../data/run-data.js';
import { prefixWithin, type Branch, type Branches, type NodeSpec, type PlannedNode } from '../node.js';
import type { Plan, PlanSettings } from '../plan.js';
import { resumeFromBookmark } from '../run/bookmark.js';
import { checkSignalIsDeclared } from './wait-for.js';
import { interpretNodes, reopenNodes } from './root.js';

/** Gives each node its place. `lists` are the workflow's `steps`, then its `compensation`. */
export function planNodes(
  settings: PlanSettings,
  lists: readonly Branch<NodeSpec>[],
  initialData: (input: unknown) => unknown,
): Plan {
  const byId = new Map<string, PlannedNode>();
  const branches = placeAll(lists, '', byId);
  const awaitedSignals = new Set([...byId.values()].flatMap(({ signal }) => signal ?? []));
  for (const signal of awaitedSignals) checkSignalIsDeclared(settings, signal);
  const shapes = [...byId.values()].map(({ id, type, signal, shape, undo }) => [id, type, signal, shape, !!undo]);
  const fingerprint = createHash('sha256').update(JSON.stringify(shapes)).digest('hex').slice(0, 16);
  const reader = { fingerprint, instance: randomUUID(), hasSchema: settings.input !== undefined };
  return {
    ...settings,
    format: 1,
    fingerprint,
    awaitedSignals,
    outline: outlineOf({ id: '', name: settings.name, type: 'workflow', branches }),
    resume: (journal, store) => resumeFromBookmark(reader, journal, store),
    begin: async (store, input, ctx) =>
      RunData.initialize(store, await initialData(input.copy()), ctx.port.facts.maxDataSize),
    reopen: reopenNodes,
    interpret: (run) => interpretNodes(run, branches, byId),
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
