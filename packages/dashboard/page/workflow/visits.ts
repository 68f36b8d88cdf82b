import { UNFINISHED_STATES, type TimelineStep } from '@drover/admin/api';
import type { TaskState, WorkflowOutline } from '@drover/core';

export interface RunRecord {
  steps: TimelineStep[];
  failedAt?: string;
  /** The nodes that the run is at. */
  position?: string[];
  state: TaskState;
}

/** What a run did at one node of the diagram, over all its rounds. */
export interface Visit {
  /** A step's outcomes, the task's state where the run is now, or `entered` if only its children tell of it. */
  states: string[];
  /** The round that those outcomes are of. */
  shown?: TimelineStep;
  rounds: TimelineStep[];
}

const UNDO_STATES: Record<string, string> = { retrying: 'undo-retrying' };

/** How a step ended, and then how its undo did. */
export function outcomesOf({ type, status, undo }: TimelineStep): string[] {
  if (!undo) return [status];
  const undone = UNDO_STATES[undo.status] ?? undo.status;
  return type === 'undo' || status === undone ? [undone] : [status, undone];
}

/** By node id. A node that the run has not reached is absent. */
export function visitsOf(
  outline: WorkflowOutline,
  { steps, failedAt, position = [], state }: RunRecord,
): Map<string, Visit> {
  const visits = new Map<string, Visit>();
  const isOver = !UNFINISHED_STATES.includes(state);
  const current = new Set(isOver ? [] : position.map((path) => path.replace(/\[\d+\]/g, '')));

  function visit(node: WorkflowOutline): boolean {
    const children = node.branches.flatMap(({ nodes }) => nodes);
    const wasEntered = children.map(visit).includes(true);
    const isInside = !isOver && children.some(({ id }) => visits.get(id)?.states[0] === state);
    const rounds = steps.filter((step) => step.node === node.id);
    const shown =
      rounds.find(({ path }) => path === failedAt) ??
      rounds.find(({ undo }) => undo?.status === 'undo-failed') ??
      rounds.at(-1);
    const states = current.has(node.id) || isInside ? [state] : shown ? outcomesOf(shown) : wasEntered && ['entered'];
    if (states) visits.set(node.id, { states, shown, rounds });
    return states !== false;
  }

  visit(outline);
  return visits.set(outline.id, { states: [state], rounds: [] });
}
