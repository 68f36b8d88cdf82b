import type { Node } from '../node.js';

const FEW_ABANDONED = 5;

/**
 * What a restart would mend, if anything. An outage of Redis is not such a thing. A blocked claim loop shares its thread
 * with this check, which then does not answer at all.
 */
export function healthProblem({ activeRuns, loop, settings }: Node): string | undefined {
  if (loop.refusal) return `Redis refuses the claim loop: ${loop.refusal}`;
  if (activeRuns.abandoned >= Math.max(FEW_ABANDONED, settings.concurrency)) {
    return `${activeRuns.abandoned} abandoned handlers are still running.`;
  }
  return undefined;
}

/** Why it cannot take work now, if it cannot. */
export function readinessProblem({ state, engine, loop, served }: Node): string | undefined {
  if (state === 'stopping') return 'The worker is stopping.';
  if (
    !engine.connection.isReady ||
    engine.connection.isDown ||
    [...loop.shardStates.calling].some(({ isStalled }) => isStalled)
  ) {
    return 'Redis is unreachable.';
  }
  if (state === 'starting') return 'The worker is starting.';
  if (engine.gate.isShut) return engine.gate.refusal().message;
  const [down] = served.poolsDown();
  return down ? `Pool "${down.name}" has no working process.` : loop.refusal;
}
