import type { QueueReport } from '@drover/admin';
import { formatDuration, TASK_STATES, type Retention } from '@drover/core';
import { formatRate, limitCell, OVERRIDE_LEGEND } from '../terminal/values.js';
import { formatDetails, formatSection, formatTable, styled } from '../terminal/table.js';
import { formatBytes, formatNumber, formatSpan, paint } from '../terminal/text.js';
import { formatHoldUps } from './why.js';

export function formatQueues(queues: QueueReport[], throughput?: (queue: QueueReport) => number | undefined): string {
  if (queues.length === 0) return 'There are no queues.';
  const anySuspended = queues.some(({ counts }) => counts.suspended > 0);
  const anyRate = queues.some(({ rateLimit }) => rateLimit);
  const table = formatTable(queues, {
    queue: ({ name, paused, heldUntil }) => {
      const stops = [...(paused ? ['paused'] : []), ...(heldUntil ? ['held'] : [])].join(', ');
      return stops ? styled('yellow', `${name} (${stops})`) : name;
    },
    waiting: ({ counts }) => counts.waiting,
    running: ({ counts }) => counts.running,
    scheduled: ({ counts }) => counts.scheduled,
    retrying: ({ counts }) => styled(counts.retrying > 0 && 'yellow', counts.retrying),
    ...(anySuspended && { suspended: ({ counts }: QueueReport) => counts.suspended }),
    completed: ({ counts }) => counts.completed,
    failed: ({ counts }) => styled(counts.failed > 0 && 'red', counts.failed),
    ...(throughput && { 'per second': throughput }),
    oldest: ({ oldestWaitingAge: age }) => (age === undefined ? undefined : formatSpan(age)),
    nodes: ({ nodes }) => nodes.length,
    limit: ({ concurrency, overridden }) => limitCell(concurrency, overridden.includes('concurrency')),
    ...(anyRate && {
      rate: (queue: QueueReport) => limitCell(formatRate(queue.rateLimit), queue.overridden.includes('rateLimit')),
    }),
  });
  const starred = queues.some(({ overridden }) => overridden.some((limit) => limit !== 'keep'));
  return [table, ...(starred ? [paint('dim', OVERRIDE_LEGEND)] : []), ...formatHoldUps(queues)].join('\n');
}

export function formatQueue(queue: QueueReport): string {
  const { name, counts, totals, keep, nodes, overridden, overriddenKeep, oldestWaitingAge: age } = queue;
  const marked = (isOverridden: boolean | undefined, text: string | number = 'unlimited') =>
    isOverridden ? styled('yellow', `${text} (set by an operator)`) : text;
  const stored = TASK_STATES.filter((state) => counts[state] > 0).map(
    (state) => `${formatNumber(counts[state])} ${state}`,
  );
  const details = formatDetails({
    Queue: name,
    Paused: queue.paused,
    'Held until': queue.heldUntil,
    Concurrency: marked(overridden.includes('concurrency'), queue.concurrency),
    'Rate limit': marked(overridden.includes('rateLimit'), formatRate(queue.rateLimit)),
    'Keeps completed': marked(overriddenKeep?.includes('completed'), formatRetention(keep.completed)),
    'Keeps failed': marked(overriddenKeep?.includes('failed'), formatRetention(keep.failed)),
    'On orphan': queue.onOrphan,
    'BullMQ events': queue.bullmqEvents ? undefined : 'off',
    Adopts: queue.bullmq && `${queue.bullmq.prefix}:${queue.bullmq.name}`,
    Shards: queue.shards > 1 ? queue.shards : undefined,
    Stored: stored.join(', ') || 'nothing',
    'In all': `${formatNumber(totals.completed)} completed, ${formatNumber(totals.failed)} failed`,
    'Oldest waiting': age === undefined ? undefined : formatSpan(age),
    Schedules: queue.schedules || undefined,
    Handlers: queue.tasks.join(', '),
  });
  const nodeTable = formatTable(nodes, {
    node: (node) => node.name,
    id: ({ id }) => id,
    running: ({ running }) => running,
    runs: ({ runs }) => runs,
    'mean run': ({ runs, runTime }) => (runs > 0 ? formatSpan(runTime / runs) : undefined),
    'mean wait': ({ runs, waitTime }) => (runs > 0 ? formatSpan(waitTime / runs) : undefined),
  });
  const sections = nodes.length > 0 ? [formatSection('Nodes', nodeTable)] : [];
  return [details, ...formatHoldUps([queue]), ...sections].join('\n');
}

function formatRetention({ count, age, bytes }: Retention): string {
  if (count === 0) return 'none';
  return `${formatNumber(count)}, for ${formatDuration(age)}${bytes === undefined ? '' : `, within ${formatBytes(bytes)}`}`;
}
