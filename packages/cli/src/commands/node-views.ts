import type { NodeReport } from '@drover/admin';
import { limitCell, OVERRIDE_LEGEND } from '../terminal/values.js';
import { formatDetails, formatTable, styled } from '../terminal/table.js';
import { formatBytes, paint } from '../terminal/text.js';

const STYLES = { live: 'green', stopping: 'yellow', dead: 'red' } as const;

export function formatNodes(nodes: NodeReport[]): string {
  if (nodes.length === 0) return 'There are no nodes. Start one with: drover worker <module>';
  const table = formatTable(nodes, {
    node: ({ name }) => name,
    id: ({ id }) => id,
    state: ({ state }) => styled(STYLES[state], state),
    running: ({ running }) => running,
    limit: ({ concurrency, overridden }) => limitCell(concurrency, overridden),
    memory: ({ memory }) => formatBytes(memory),
    heartbeat: ({ heartbeatAt }) => heartbeatAt,
    queues: ({ queues }) => queues.join(','),
  });
  return nodes.some(({ overridden }) => overridden) ? `${table}\n${paint('dim', OVERRIDE_LEGEND)}` : table;
}

export function formatNode(node: NodeReport): string {
  const scope = node.overriddenFor === 'process' ? 'this process' : 'its name';
  return formatDetails({
    Node: node.name,
    Id: node.id,
    State: styled(STYLES[node.state], node.state),
    Host: node.host,
    Pid: String(node.pid),
    Version: node.version,
    Secrets:
      node.encryption &&
      `${node.encryption.fingerprints.join(', ')}${node.encryption.encrypts ? '' : ' (only to read)'}`,
    Concurrency: node.overridden
      ? styled('yellow', `${node.concurrency} (set by an operator for ${scope})`)
      : node.concurrency,
    Running: [node.running, ...node.runningTasks].join('\n'),
    Queues: node.queues.join(', '),
    Handlers: node.tasks.join(', '),
    Pools: node.pools
      .map(({ name, size, strategy, busy }) => `${name}: ${busy} of ${size} busy, ${strategy}`)
      .join('\n'),
    Memory: formatBytes(node.memory),
    Started: node.startedAt,
    Heartbeat: node.heartbeatAt,
  });
}
