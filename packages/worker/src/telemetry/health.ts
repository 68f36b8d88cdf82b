import type { Node } from '../node.js';

const FEW_ABANDONED = 5;

/** What a restart would mend, if anything. An outage of Redis is not such a thing. A blocked claim loop shares its thread with
 * this check, which then does not answer at all. */
export function healthProblem({ activeRuns, parts }: Node): string | undefined {
  if (parts.loop.refusal) return `Redis refuses the claim loop: ${parts.loop.refusal}`;
  if (activeRuns.abandoned >= Math.max(FEW_ABANDONED, parts.settings.concurrency)) {
    return `${activeRuns.abandoned} abandoned handlers are still running.`;
  }
  return undefined;
}

/** Why it cannot take work now, if it cannot. */
export function readinessProblem({ state, engine, parts, served }: Node): string | undefined {
  if (state === 'stopping') return 'The worker is stopping.';
  if (
    !engine.connection.isReady ||
    engine.connection.isDown ||
    parts.loop.shardStates.some((shardState) => shardState.stalledCalls > 0)
  ) {
    return 'Redis is unreachable.';
  }
  if (state === 'starting') return 'The worker is starting.';
  const [down] = served.poolsDown();
  return down ? `Pool "${down.name}" has no working process.` : parts.loop.refusal;
}
