import { performance } from 'node:perf_hooks';
import { checkName, DroverError } from '@drover/core';
import { listNodes, readCatalog, type Engine } from '@drover/engine';
import type { TaskAdmin } from '../api/tasks.js';

const REMEMBER_FOR = 1000;

/** Live nodes are asked before the catalog, so that a task which has moved to another queue is not ambiguous for ever. */
export function createQueueFinder(engine: Engine): TaskAdmin['queueOf'] {
  // It is asked for each task that is enqueued over HTTP. Only names that were found are kept.
  const recent = new Map<string, { queue: string; at: number }>();

  async function queuesOf(task: string): Promise<string[]> {
    const served = (await listNodes(engine)).flatMap(({ alive, queues }) => (alive ? queues : []));
    const live = served.filter(({ tasks }) => tasks.includes(task)).map(({ name }) => name);
    if (live.length > 0) return live;
    return (await readCatalog(engine)).filter((entry) => entry.task === task).map(({ queue }) => queue);
  }

  return async (task) => {
    const known = recent.get(checkName(task, 'The task name'));
    if (known && performance.now() - known.at < REMEMBER_FOR) return known.queue;
    const queues = [...new Set(await queuesOf(task))].sort();
    const [queue] = queues;
    if (queue === undefined || queues.length > 1) {
      const why = queue
        ? `is served on several queues (${queues.join(', ')})`
        : 'has not been registered by any worker';
      throw new DroverError('INVALID_ARGUMENT', `The task "${task}" ${why}. Say which queue it is for.`);
    }
    recent.set(task, { queue, at: performance.now() });
    return queue;
  };
}
