import type { Violation } from './checker.js';
import type { Excuses } from './excuses.js';
import type { Task } from './histories.js';
import { holdOf, isStoppedBy } from './shared-lane.js';

/** `grants` are the tasks of the shared limit, each with a time on Redis's clock at which it was let start. */
export function* checkHolds(
  tasks: Map<number, Task>,
  grants: [n: number, at: number][],
  excuses: Excuses,
): Generator<Violation> {
  for (const [holder, { runs }] of tasks) {
    const held = runs.find((run) => run.held)?.held;
    // A failover may have forgotten the hold.
    if (!held || runs.some(({ from, to = from }) => excuses.mayBeUndone(from) || excuses.mayBeUndone(to))) continue;
    for (const [n, at] of grants) {
      if (at <= held.from || at >= held.until || !isStoppedBy(holder, n)) continue;
      yield [
        'hold',
        `${holdOf(holder)}: task ${n} started at ${at}, in the hold of task ${holder} until ${held.until}`,
      ];
    }
  }
}
