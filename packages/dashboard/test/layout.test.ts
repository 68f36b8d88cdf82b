import type { TraceEntry, WorkflowOutline } from '@drover/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BOX, layOut } from '../page/workflow/layout.js';
import { visitsOf } from '../page/workflow/visits.js';

const node = (id: string, type = 'step', lists: Record<string, WorkflowOutline[]> = {}): WorkflowOutline => ({
  id,
  name: id,
  type,
  branches: Object.entries(lists).map(([label, nodes]) => ({ label, nodes })),
});

const { workflow } = fc.letrec<{ node: WorkflowOutline; workflow: WorkflowOutline }>((tie) => {
  const list = fc.array(tie('node'), { maxLength: 3 });
  const holding = (type: string, ...labels: string[]) =>
    fc.record(Object.fromEntries(labels.map((label) => [label, list]))).map((lists) => node(type, type, lists));
  return {
    node: fc.oneof(
      { maxDepth: 3 },
      fc.constant(node('step')),
      holding('condition', 'whenTrue', 'whenFalse'),
      holding('loop', 'steps'),
      holding('parallel', 'branch 1', 'branch 2', 'branch 3'),
      holding('compensated', 'steps', 'compensation'),
    ),
    workflow: holding('workflow', 'steps', 'compensation'),
  };
});

const sizeOf = ({ branches }: WorkflowOutline): number =>
  branches.flatMap(({ nodes }) => nodes).reduce((total, child) => total + sizeOf(child), 1);

test('every node is drawn, inside the picture and clear of the others', () => {
  const property = fc.property(workflow, (outline) => {
    const { boxes, width, height } = layOut(outline, new Map());
    const places = boxes.map(({ at }) => at);
    const isOutside = ([x, y]: number[]) =>
      x! < BOX.width / 2 || x! > width - BOX.width / 2 || y! + BOX.height > height;
    const overlaps = ([x, y]: number[], index: number) =>
      places.slice(0, index).some(([left, top]) => Math.abs(x! - left) < BOX.width && Math.abs(y! - top) < BOX.height);
    expect(places).toHaveLength(sizeOf(outline));
    expect(places.filter(isOutside)).toEqual([]);
    expect(places.filter(overlaps)).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  [true, 'left'],
  [false, 'right'],
])('a condition that gave %s is passed on the %s, even where that way has no step', (result, side) => {
  const outline = node('', 'workflow', { steps: [node('large', 'condition', { whenTrue: [], whenFalse: [] })] });
  const entry: TraceEntry = {
    node: 'large',
    path: 'large',
    type: 'condition',
    status: 'completed',
    startedAt: 0,
    finishedAt: 1,
    decision: { result },
  };
  const { lines, width } = layOut(outline, visitsOf(outline, { state: 'completed', steps: [entry] }));
  const offsets = lines.flatMap(({ taken, through }) => (taken ? through.map(([x]) => x - width / 2) : []));
  expect(new Set(offsets.filter(Boolean).map((offset) => (offset < 0 ? 'left' : 'right')))).toEqual(new Set([side]));
});
