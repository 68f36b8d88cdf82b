import type { Unopened as Why, UnopenedMarks } from '@drover/core';
import { useFleet } from '../data/fleet.js';

/** Tells a caller with `data: false` what a view lacks, and why. */
export function NoAccess({ children }: { children: string }) {
  if (useFleet().data !== false) return null;
  return <p class="muted">{children}, since you may not see tasks' data.</p>;
}

const REASONS = {
  encrypted: 'This server lacks the secret that it is encrypted with.',
  damaged: 'It has been changed since it was encrypted, so it cannot be read.',
};

/** In place of a value. As a badge, it cannot be taken for one. */
export function Unopened({ why }: { why: Why }) {
  return (
    <span class="badge unopened" data-state={why} title={REASONS[why]}>
      {why}
    </span>
  );
}

export function UnopenedNotice({ of: { encrypted, damaged } }: { of: Omit<UnopenedMarks, 'unopened'> }) {
  if (damaged) return <p class="notice bad">Some of its data is damaged. {REASONS.damaged}</p>;
  return encrypted ? <p class="notice warning">Some of its data is encrypted. {REASONS.encrypted}</p> : null;
}
