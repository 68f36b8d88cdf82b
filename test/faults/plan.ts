import type { Plan } from './harness/chaos.js';
import type { Violation } from './harness/checker.js';

export const LIMIT = 600_000;
/** A run short enough for every build. `SEED` tries other faults. */
export const PLAN: Plan = {
  seed: Number(process.env.SEED ?? 8),
  topology: 'single',
  roles: ['producer', 'worker', 'worker', 'scheduler', 'client'],
  tasks: 4000,
  faults: 0,
  rate: 600,
  lease: 2000,
  rest: 200,
};

/** Each rule that was broken, with the kind of task or limit that broke it, such as `lost: adopted`. */
export const sortsOf = (violations: Violation[]) => [
  ...new Set(violations.map(([rule, detail]) => `${rule}: ${detail.split(/[ :]/)[0]}`)),
];
