import { UNFINISHED_STATES } from '@drover/admin/api';
import type { TaskState, TraceEntry, WorkflowOutline } from '@drover/core';

export interface RunRecord {
  trace?: TraceEntry[];
  /** The nodes that the run is at. */
  position?: string[];
  state: TaskState;
}

/** What a run did at one node of the diagram, over all its rounds. */
export interface Visit {
  /** A trace entry's status, the task's state where the run is now, or `entered` if only its children tell of it. */
  state: string;
  entries: TraceEntry[];
}

/** By node id. A node that the run has not reached is absent. */
export function visitsOf(
  outline: WorkflowOutline,
  { trace = [], position = [], state }: RunRecord,
): Map<string, Visit> {
  const visits = new Map<string, Visit>();
  const isOver = !UNFINISHED_STATES.includes(state);
  const current = new Set(isOver ? [] : position.map((path) => path.replace(/\[\d+\]/g, '')));

  function visit(node: WorkflowOutline): boolean {
    const children = node.branches.flatMap(({ nodes }) => nodes);
    const wasEntered = children.map(visit).includes(true);
    const isInside = !isOver && children.some(({ id }) => visits.get(id)?.state === state);
    const entries = trace.filter((entry) => entry.node === node.id);
    const latest = current.has(node.id) || isInside ? state : (entries.at(-1)?.status ?? (wasEntered && 'entered'));
    if (latest) visits.set(node.id, { state: latest, entries });
    return latest !== false;
  }

  visit(outline);
  return visits.set(outline.id, { state, entries: [] });
}
