import type { WorkflowOutline } from '@drover/core';
import { BOX, layOut } from './layout.js';
import { visitsOf, type RunRecord, type Visit } from './visits.js';

const LONGEST_NAME = 22;

export function Diagram({ outline, run }: { outline: WorkflowOutline; run: RunRecord }) {
  const visits = visitsOf(outline, run);
  const { width, height, boxes, lines, labels } = layOut(outline, visits);
  // The path taken is drawn last, since it shares stretches with the others.
  const inOrder = lines.toSorted((one, other) => Number(one.taken) - Number(other.taken));
  return (
    <div class="scrolls" tabIndex={0}>
      <svg class="diagram" width={width} height={height} role="list" aria-label="Steps">
        {inOrder.map(({ through, taken }) => (
          <path d={`M${through.join('L')}`} data-taken={String(taken)} />
        ))}
        {labels.map(({ text, at: [x, y] }) => (
          <text class="label" x={x} y={y} text-anchor="middle" aria-hidden="true">
            {text}
          </text>
        ))}
        {boxes.map(({ node, at: [x, y] }) => (
          <Box node={node} visit={visits.get(node.id)} x={x} y={y} />
        ))}
      </svg>
    </div>
  );
}

function Box({ node: { name, type }, visit, x, y }: { node: WorkflowOutline; visit?: Visit; x: number; y: number }) {
  const rounds = visit?.rounds.length ?? 0;
  const error = visit?.shown?.undo?.error ?? visit?.shown?.error;
  // That a step had completed goes without saying once it is undone. That it had failed does not.
  const states = visit?.states.filter((state, index, all) => state !== 'completed' || index === all.length - 1);
  return (
    <g
      role="listitem"
      aria-label={`${name}: ${states?.join(', ') ?? 'not reached'}`}
      data-state={states?.find((state) => state.endsWith('failed')) ?? states?.at(-1) ?? 'unvisited'}
    >
      <title>{error ? `${name}\n${error.name}: ${error.message}` : name}</title>
      <rect x={x - BOX.width / 2} y={y} {...BOX} rx={type === 'step' ? 6 : BOX.height / 2} />
      <text class="name" x={x} y={y + 18} text-anchor="middle">
        {name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name}
      </text>
      <text x={x} y={y + 33} text-anchor="middle">
        {type}
        {states && ` · ${states.join(', ')}`}
        {rounds > 1 && ` ×${rounds}`}
      </text>
    </g>
  );
}
