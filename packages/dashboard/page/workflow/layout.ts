import type { WorkflowOutline } from '@drover/core';
import { sum } from '../data/sum.js';
import type { Visit } from './visits.js';

type Branch = WorkflowOutline['branches'][number];
type Position = [x: number, y: number];

export interface Drawing {
  width: number;
  height: number;
  /** Placed by the middle of their top edge. */
  boxes: { node: WorkflowOutline; at: Position }[];
  lines: { through: Position[]; taken: boolean }[];
  labels: { text: string; at: Position }[];
}

export const BOX = { width: 176, height: 42 };
const GAP = 22;
const MARGIN = 8;
const EMPTY_WIDTH = 48;
const REPEATING = ['loop', 'iterate'];
const BRANCH_LABELS: Record<string, string> = { whenTrue: 'yes', whenFalse: 'no', steps: '' };

/** Top to bottom. A node's branches stand side by side beneath it, and join before the next node. */
export function layOut(outline: WorkflowOutline, visits: Map<string, Visit>): Drawing {
  const drawing: Drawing = { width: widthOf(outline) + 2 * MARGIN, height: 0, boxes: [], lines: [], labels: [] };
  const line = (taken: boolean, ...through: Position[]) => drawing.lines.push({ through, taken });
  const wasReached = (node: WorkflowOutline | undefined) => node !== undefined && visits.has(node.id);
  const wasPassed = ({ id }: WorkflowOutline) =>
    visits.get(id)?.rounds.some(({ status }) => status === 'completed' || status === 'undone') ?? false;

  /** Each of these returns where it ends. */
  function placeNode(node: WorkflowOutline, x: number, top: number): number {
    drawing.boxes.push({ node, at: [x, top] });
    const branches = branchesOf(node);
    const bottom = top + BOX.height;
    if (branches.length === 0) return bottom;

    const fork = bottom + GAP / 2;
    const start = fork + (branches.some(labelOf) ? 1.6 * GAP : GAP / 2);
    let left = x - widthOfAll(branches) / 2;
    const columns = branches.map((branch) => {
      const middle = left + widthOfBranch(branch) / 2;
      left += widthOfBranch(branch) + GAP;
      const taken = branch.nodes.some(wasReached) || wasChosen(branch, visits.get(node.id));
      line(taken, [x, bottom], [x, fork], [middle, fork], [middle, start]);
      if (labelOf(branch)) drawing.labels.push({ text: labelOf(branch), at: [middle, fork + GAP] });
      return { branch, middle, taken, end: placeSequence(branch.nodes, middle, start) };
    });

    const end = Math.max(...columns.map((column) => column.end));
    if (node === outline) return end;
    const join = end + GAP / 2;
    for (const column of columns) {
      const last = column.branch.nodes.at(-1);
      const taken = column.taken && (!last || wasPassed(last));
      // A compensation leads on only if it recovers, which the outline does not say.
      if (column.branch.label === 'compensation' && !(taken && wasPassed(node))) continue;
      line(taken, [column.middle, column.end], [column.middle, join], [x, join]);
    }
    if (REPEATING.includes(node.type)) {
      const side = x - widthOf(node) / 2 + GAP / 4;
      const level = top + BOX.height / 2;
      line(
        columns.some(({ taken }) => taken),
        [x, join],
        [side, join],
        [side, level],
        [x - BOX.width / 2, level],
      );
    }
    return join;
  }

  function placeSequence(nodes: WorkflowOutline[], x: number, top: number): number {
    return nodes.reduce((y, node, index) => {
      if (index === 0) return placeNode(node, x, y);
      line(wasReached(node), [x, y], [x, y + GAP]);
      return placeNode(node, x, y + GAP);
    }, top);
  }

  drawing.height = placeNode(outline, drawing.width / 2, MARGIN) + MARGIN;
  return drawing;
}

/** A condition always shows both ways, and any other node only the branches that have something in them. */
function branchesOf({ type, branches }: WorkflowOutline): Branch[] {
  if (type !== 'condition') return branches.filter(({ nodes }) => nodes.length > 0);
  return ['whenTrue', 'whenFalse'].map((label) => branches.find((one) => one.label === label) ?? { label, nodes: [] });
}

function wasChosen({ label }: Branch, visit: Visit | undefined): boolean {
  return (
    visit?.rounds.some(({ decision }) => decision && label === (decision.result ? 'whenTrue' : 'whenFalse')) ?? false
  );
}

const labelOf = ({ label }: Branch) => BRANCH_LABELS[label] ?? (label.startsWith('branch ') ? '' : label);

const widthOf = (node: WorkflowOutline): number =>
  Math.max(BOX.width, widthOfAll(branchesOf(node))) + (REPEATING.includes(node.type) ? 2 * GAP : 0);
const widthOfAll = (branches: Branch[]) => sum(branches, (branch) => widthOfBranch(branch) + GAP) - GAP;
const widthOfBranch = ({ nodes }: Branch) => Math.max(EMPTY_WIDTH, ...nodes.map(widthOf));
