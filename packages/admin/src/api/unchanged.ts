import type { BulkOutcome, Exemption } from './tasks.js';

const tasks = (count: number) => (count === 1 ? '1 task was' : `${count.toLocaleString('en')} tasks were`);

const EXEMPTIONS: Record<Exemption, string> = {
  fanOut: 'a fan-out has no handler to run again. Retry its children.',
  begun: 'a workflow run that has begun must be cancelled first, so that it can undo its steps.',
  cancelling: 'a task that has been told to stop needs no second telling.',
  repeats: "BullMQ's job scheduler would only make its next job again. Remove the scheduler with BullMQ.",
  noStep: 'only a workflow run that has begun has a step to go on at.',
};

/** Why a change to many tasks left some that its filter matches, in sentences. */
export function describeUnchanged({ duplicates, exempt = {} }: Pick<BulkOutcome, 'duplicates' | 'exempt'>): string[] {
  return [
    ...(duplicates ? [`${tasks(duplicates)} left: a task cannot run again while another holds its unique key.`] : []),
    ...Object.entries(exempt).map(([why, count]) => `${tasks(count)} left: ${EXEMPTIONS[why as Exemption]}`),
  ];
}

/** That a queue which is deleted comes back, or nothing if no node serves it. */
export function describeReturn(servedBy: string[]): string | undefined {
  const [first, ...others] = new Set(servedBy);
  if (first === undefined) return undefined;
  const nodes = others.length > 0 ? `${first} and ${others.length} more still serve` : `${first} still serves`;
  return `It will return, empty and without an operator's limits or pause, because ${nodes} it.`;
}
