import type { NodeRecord } from '@drover/engine';
import type { QueueSample } from '@drover/engine/admin';
import type { QueueWarning } from '../api/queues.js';

/** What keeps a queue's tasks from running. `nodes` are the live ones that serve it. Without `waiting`, nothing waits. */
export function warningsOf(queue: string, nodes: NodeRecord[], waiting: QueueSample | undefined): QueueWarning[] {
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
  return warnings;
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
