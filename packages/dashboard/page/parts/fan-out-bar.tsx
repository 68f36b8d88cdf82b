import { endedIn, FINAL_STATES } from '@drover/admin/api';
import type { FanOutCounts } from '@drover/core';
import { count } from '../format.js';

/** A sliver, so that one failure in a million can be seen. In percent. */
const NARROWEST = 0.75;

/** How many of a fan-out's children have ended, coloured by how. */
export function FanOutBar({ counts }: { counts: FanOutCounts }) {
  const ended = endedIn(counts);
  const states = FINAL_STATES.filter((state) => counts[state] > 0);
  const shares = [...states.map((state) => counts[state]), counts.total - ended].map(
    (part) => part && Math.max((100 * part) / counts.total, NARROWEST),
  );
  const sum = (parts: number[]) => parts.reduce((a, b) => a + b, 0);
  const percent = (share: number) => `${(100 * share) / sum(shares)}%`;
  return (
    <span class="meter fan-out">
      <svg role="progressbar" aria-label="Children that have ended" aria-valuenow={ended} aria-valuemax={counts.total}>
        {states.map((state, at) => (
          <rect
            data-state={state}
            x={percent(sum(shares.slice(0, at)))}
            width={percent(shares[at] ?? 0)}
            height="100%"
          />
        ))}
      </svg>
      {count(ended)} / {count(counts.total)}
      {counts.failed > 0 && <span class="bad">{count(counts.failed)} failed</span>}
    </span>
  );
}
