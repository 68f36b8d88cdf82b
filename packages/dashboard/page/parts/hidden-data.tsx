import { useFleet } from '../data/fleet.js';

/** Tells a caller with `data: false` what a view lacks, and why. */
export function NoAccess({ children }: { children: string }) {
  if (useFleet().data !== false) return null;
  return <p class="muted">{children}, since you may not see tasks' data.</p>;
}
