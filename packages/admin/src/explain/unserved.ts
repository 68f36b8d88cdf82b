import type { Explanation } from '../api/explanations.js';
import type { QueueWarning } from '../api/queues.js';
import { nodesFor, warningsOf } from '../queues/warnings.js';
import { isServedByStock, liveNodesOf, nowIn, serves, sum, type Facts } from './facts.js';
import { explanation, plural, some, span } from './words.js';

// The reasons for which no node can run a task. Their first sentences are the queue's warnings.

const START_A_WORKER = 'Start a worker that has those tasks, or cancel them with `drover task cancel`.';

export const REMEDIES: Record<QueueWarning['type'], string> = {
  'no-node': START_A_WORKER,
  'no-handler': START_A_WORKER,
  'no-version': 'Deploy that version beside the newer ones until its runs have ended. It is needed to undo them too.',
  'no-secret':
    'Restart the workers with that secret in DROVER_ENCRYPTION_SECRETS. If it is lost, cancel the tasks, and then delete those that are workflow runs.',
  'pool-down': "The worker's log has the whole error. Mend the module or its host: the pool keeps trying by itself.",
};

/** A stock worker takes a job of any name, so while one is there, nothing is unserved. */
export function warningsFrom(facts: Facts): QueueWarning[] {
  const isWanted = facts.waiting + sum(facts.shards, ({ orphans }) => orphans) > 0 && !isServedByStock(facts);
  return warningsOf(facts.queue, liveNodesOf(facts), isWanted ? facts.sample : undefined, facts.isEncrypted);
}

/** `isShortOfSlots` tells for a task name whether the nodes that can run it have no room. */
export function unserved(facts: Facts, isShortOfSlots: (task: string) => boolean): Explanation[] {
  const warnings = warningsFrom(facts);
  const nodes = liveNodesOf(facts);
  const inDownPools = warnings.flatMap(({ type, tasks = [] }) => (type === 'pool-down' ? tasks : []));
  const missesPool = (task: string) =>
    facts.sample.waitingNames.includes(task) &&
    (isShortOfSlots(task) || nodesFor({ task }, facts.queue, nodes, false).length === 0);

  return warnings.flatMap(({ type, message, tasks = [], pool }) => {
    const remedy = REMEDIES[type];
    if (type === 'no-node') return explanation(type, `${message}${backlog(facts)}${lastDeath(facts)}`, remedy);
    if (type === 'pool-down') {
      if (!tasks.some(missesPool)) return [];
      const figures = backlog(facts, tasks);
      const redacted = `Pool "${pool}" has no working process.${figures}`;
      return explanation(type, `${message}${figures}`, remedy, { redacted });
    }
    // Their handler is there, in the pool.
    const lacking = type === 'no-handler' ? tasks.filter((task) => !inDownPools.includes(task)) : tasks;
    if (lacking.length === 0) return [];
    return explanation(type === 'no-secret' ? type : 'no-handler', `${message}${backlog(facts, lacking)}`, remedy);
  });
}

/** How many wait in all, or of these names with no node to run them. */
function backlog(facts: Facts, tasks?: string[]): string {
  if (facts.isOfOneTask) return '';
  const nodes = liveNodesOf(facts);
  const stranded = facts.shards
    .flatMap(({ kinds }) => kinds)
    .filter((kind) => tasks?.includes(kind.task) && nodesFor(kind, facts.queue, nodes, facts.isEncrypted).length === 0);
  const all = facts.waiting + sum(facts.shards, ({ orphans }) => orphans);
  const count = Math.round(tasks ? sum(stranded, (kind) => kind.count) : all);
  return count > 0 ? ` That holds up ${plural(count, 'task')}.` : '';
}

function lastDeath(facts: Facts): string {
  const dead = facts.fleet.filter((node) => !node.alive && serves(node, facts.queue));
  if (dead.length === 0) return '';
  const silence = nowIn(facts) - Math.max(...dead.map(({ heartbeatAt }) => heartbeatAt));
  return ` It was served by ${some(dead.map(({ name }) => name))}, which died ${span(silence)} ago.`;
}
