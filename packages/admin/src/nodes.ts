import { checkInteger, checkName, checkOptions, DroverError } from '@drover/core';
import { limitNodes, listNodes, type Engine, type NodeRecord } from '@drover/engine';
import type { NodeAdmin, NodeReport } from './api/fleet.js';

const MAX_NAMED = 10;

export function createNodeAdmin(engine: Engine): NodeAdmin {
  async function list(): Promise<NodeReport[]> {
    const nodes = (await listNodes(engine)).map(toReport);
    return nodes.sort((a, b) => a.name.localeCompare(b.name) || a.id.localeCompare(b.id));
  }

  return {
    list,
    async update(idOrName, changes) {
      checkName(idOrName, "The node's id or name");
      checkOptions(changes, ['concurrency'], 'the changes to a node');
      const concurrency =
        changes.concurrency === null ? undefined : checkInteger(changes.concurrency, 'concurrency', 0);
      const named = async () => (await list()).filter(({ id, name }) => id === idOrName || name === idOrName);
      // A limit can be cleared while its node is down, since one by name would hold again at the next start.
      if (concurrency !== undefined) {
        const [node] = await named();
        if (!node) throw new DroverError('NOT_FOUND', `No node has the id or name "${idOrName}".`);
        if (node.id === idOrName && node.state === 'dead') {
          throw new DroverError(
            'CONFLICT',
            `Node ${node.id} is dead. To limit later ones, use its name, "${node.name}".`,
          );
        }
      }
      await limitNodes(engine, idOrName, concurrency);
      return (await named()).filter(({ state }) => state !== 'dead');
    },
  };
}

/** For a message. */
export function nameNodes(nodes: NodeRecord[]): string {
  const names = nodes.slice(0, MAX_NAMED).map(({ name, id }) => `${name} (${id})`);
  return names.join(', ') + (nodes.length > MAX_NAMED ? ` and ${nodes.length - MAX_NAMED} more` : '');
}

function toReport(node: NodeRecord): NodeReport {
  const { id, name, host, pid, version, running, runningTasks, queues, pools, heartbeatAt } = node;
  return {
    id,
    name,
    state: !node.alive ? 'dead' : node.stopping ? 'stopping' : 'live',
    host,
    pid,
    version,
    ...(node.encryption && { encryption: node.encryption }),
    concurrency: node.operatorConcurrency ?? node.configuredConcurrency,
    overridden: node.operatorConcurrency !== undefined,
    overriddenFor: node.operatorConcurrency === undefined ? undefined : node.hasOwnLimit ? 'process' : 'name',
    running,
    runningTasks,
    queues: queues.map((queue) => queue.name),
    tasks: [...new Set(queues.flatMap(({ tasks }) => tasks))].sort(),
    pools,
    activity: Object.fromEntries(queues.map(({ name: queue, tasks: _, ...activity }) => [queue, activity])),
    memory: node.rss,
    startedAt: new Date(heartbeatAt - node.uptime),
    heartbeatAt: new Date(heartbeatAt),
  };
}
