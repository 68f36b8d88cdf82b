import type { NodeRecord } from '@drover/engine';
import type { QueueSample, WaitingKind } from '@drover/engine/admin';
import type { QueueWarning } from '../api/queues.js';

/** What keeps a queue's tasks from running. `nodes` are the live ones that serve it. Without `waiting`, nothing waits. */
export function warningsOf(
  queue: string,
  nodes: NodeRecord[],
  waiting: QueueSample | undefined,
  isEncrypted: boolean,
): QueueWarning[] {
  const warnings = poolsDown(queue, nodes);
  if (!waiting) return warnings;
  if (nodes.length === 0) {
    return [{ type: 'no-node', message: 'Tasks are waiting, and no live node serves this queue.' }];
  }

  const runnersOf = (task: string) => nodes.filter((node) => canRun(node, queue, task));
  const tasks = waiting.waitingNames.filter((task) => runnersOf(task).length === 0).sort();
  if (tasks.length > 0) {
    const message = `Tasks are waiting that no live node can run: ${tasks.join(', ')}.`;
    warnings.push({ type: 'no-handler', message, tasks });
  }

  const versions = waiting.waitingVersions
    .filter(({ task }) => !tasks.includes(task))
    .filter(({ task, version }) => !runnersOf(task).some((node) => hasVersion(node, queue, task, version)))
    .sort((a, b) => a.task.localeCompare(b.task) || a.version - b.version);
  if (versions.length > 0) {
    const named = versions.map(({ task, version }) => `version ${version} of ${task}`).join(', ');
    const message = `Workflow runs are waiting for a version that no live node has: ${named}.`;
    warnings.push({ type: 'no-version', message, tasks: [...new Set(versions.map(({ task }) => task))], versions });
  }
  return [...warnings, ...lackedSecrets(waiting, runnersOf, isEncrypted)];
}

/** Those of a queue's `nodes` that have all that such a task needs. */
export function nodesFor(kind: WaitingKind, queue: string, nodes: NodeRecord[], isEncrypted: boolean): NodeRecord[] {
  const { task, version, fingerprint } = kind;
  return nodes.filter(
    (node) =>
      canRun(node, queue, task) &&
      (version === undefined || hasVersion(node, queue, task, version)) &&
      (fingerprint === undefined
        ? node.encryption || !isEncrypted
        : node.encryption?.fingerprints.includes(fingerprint)),
  );
}

/** For the tasks that have nodes with their handler, but none with their secret. */
function lackedSecrets(
  waiting: QueueSample,
  runnersOf: (task: string) => NodeRecord[],
  isEncrypted: boolean,
): QueueWarning[] {
  const lacksAll = (task: string, has: (node: NodeRecord) => unknown) =>
    runnersOf(task).length > 0 && !runnersOf(task).some(has);
  const needs = waiting.waitingSecrets.filter(({ task, fingerprint }) =>
    lacksAll(task, ({ encryption }) => encryption?.fingerprints.includes(fingerprint)),
  );
  const shut = isEncrypted ? waiting.waitingNames.filter((task) => lacksAll(task, ({ encryption }) => encryption)) : [];
  const tasks = [...new Set([...needs.map(({ task }) => task), ...shut])].sort();
  if (tasks.length === 0) return [];
  const fingerprints = [...new Set(needs.map(({ fingerprint }) => fingerprint))].sort();
  const cause =
    fingerprints.length > 0
      ? `They are encrypted with a secret that their live nodes lack, whose fingerprint is ${fingerprints.join(' or ')}.`
      : 'The namespace is encrypted, and their live nodes have no secret.';
  return [
    {
      type: 'no-secret',
      message: `Tasks are waiting for a secret: ${tasks.join(', ')}. ${cause}`,
      tasks,
      fingerprints,
    },
  ];
}

/** One warning for each pool, on however many nodes it is down. */
function poolsDown(queue: string, nodes: NodeRecord[]): QueueWarning[] {
  const all = nodes.flatMap((node) => poolsDownOn(node, queue).map((down) => ({ ...down, node: node.name })));
  return [...new Map(all.map((down) => [down.name, down])).values()].map(({ name, node, reason, tasks }) => {
    const others = all.filter((down) => down.name === name).length - 1;
    const where = `node ${node}${others > 0 ? ` and ${others} more` : ''}`;
    return {
      type: 'pool-down',
      message: `Pool "${name}" has no working process on ${where}. ${reason}`,
      pool: name,
      tasks,
    };
  });
}

function poolsDownOn({ poolsDown = [] }: NodeRecord, queue: string) {
  return poolsDown.filter((down) => down.queue === queue);
}

function canRun(node: NodeRecord, queue: string, task: string): boolean {
  const hasHandler = node.queues.some(({ name, tasks }) => name === queue && tasks.includes(task));
  return hasHandler && !poolsDownOn(node, queue).some(({ tasks }) => tasks.includes(task));
}

/** A node that does not list its versions may have any. */
function hasVersion({ workflows }: NodeRecord, queue: string, task: string, version: number): boolean {
  return (
    workflows?.some((held) => held.queue === queue && held.task === task && held.versions.includes(version)) ?? true
  );
}
