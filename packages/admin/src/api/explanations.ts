// prettier-ignore
export const REASONS = [
  'paused', 'no-node', 'no-handler', 'no-secret', 'nodes-drained', 'nodes-full', 'pool-down', 'concurrency', 'rate-limit',
  'on-hold', 'key', 'shared-limit', 'not-due', 'behind', 'waiting-for',
] as const;

/** The last three are only for a task. */
export type Reason = (typeof REASONS)[number];

/** One thing that keeps tasks from starting now. */
export interface Explanation {
  reason: Reason;
  /** For people: the cause with its figures, and then the remedy. */
  message: string;
  /** The end of `message`, which says what to do. It never quotes tasks' data. */
  remedy: string;
  /** When it ends by itself, if that is known. */
  until?: Date;
  /** If `message` quotes a key or a process's error: the same without that. */
  redacted?: string;
}

type Told = Pick<Explanation, 'message' | 'remedy'>;

/** The message without its remedy. */
export const causeOf = ({ message, remedy }: Told) => message.slice(0, message.length - remedy.length).trimEnd();

/** The queues that are behind, worst first: by how many tasks wait, and then by how long. */
export function queuesBehind<Queue extends { behind: boolean; counts: { waiting: number }; oldestWaitingAge?: number }>(
  queues: Queue[],
): Queue[] {
  return queues
    .filter(({ behind }) => behind)
    .sort((a, b) => b.counts.waiting - a.counts.waiting || (b.oldestWaitingAge ?? 0) - (a.oldestWaitingAge ?? 0));
}

/** The warnings that no reason repeats, such as that of a pool which is down while nothing waits for it. */
export function otherWarnings<Warning extends { message: string }>(queue: { warnings: Warning[]; reasons: Told[] }) {
  return queue.warnings.filter((warning) => !queue.reasons.some(({ message }) => message.startsWith(warning.message)));
}
