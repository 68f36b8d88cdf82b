import type { Admin, NodeReport, QueueReport, SharedLimitReport } from '@drover/admin';
import { counter, isUnanswered, reportGauge, TASK_STATES, type GaugeReading } from '@drover/core';
import { Registry } from 'prom-client';

const seconds = (millis = 0) => millis / 1000;

/** Other nodes may stand in for a pool that is down. If none does, another warning says so. */
const isUnserved = ({ warnings }: QueueReport) => warnings.some(({ type }) => type !== 'pool-down');

type Gauge<Report> = [name: string, help: string, read: (report: Report) => number | undefined];

const HELD: Gauge<{ heldUntil?: Date }> = ['held', '1 while a handler holds it', (of) => Number(Boolean(of.heldUntil))];

const QUEUE_GAUGES: Gauge<QueueReport>[] = [
  ['oldest_waiting_seconds', 'How long the oldest ready task has waited', (queue) => seconds(queue.oldestWaitingAge)],
  ['ready_tasks', 'Tasks that one more worker could start now', (queue) => queue.readyTasks],
  ['paused', '1 if paused, or its concurrency is 0', (queue) => Number(queue.paused || queue.concurrency === 0)],
  HELD,
  ['concurrency_limit', 'Its fleet-wide concurrency, if it has one', (queue) => queue.concurrency],
  ['nodes', 'Live nodes that serve it', (queue) => queue.nodes.length],
  [
    'unserved',
    '1 if tasks wait that no live node has a handler or the secret for',
    (queue) => Number(isUnserved(queue)),
  ],
  ['schedules', 'Its schedules', (queue) => queue.schedules],
  ['schedule_overdue_seconds', 'How late its most overdue schedule is', (queue) => seconds(queue.scheduleOverdue)],
];

const SHARED_LIMIT_GAUGES: Gauge<SharedLimitReport>[] = [
  ['waiting', 'Tasks that wait for a permit', (limit) => limit.waiting],
  ['active', 'Tasks that have a permit', (limit) => limit.active],
  ['paused', '1 if paused, or its concurrency is 0', (limit) => Number(limit.paused || limit.concurrency === 0)],
  HELD,
  ['concurrency', 'Its concurrency, if it has one', (limit) => limit.concurrency],
  [
    'starts_per_second',
    'Its rate, if it has one',
    ({ rateLimit }) => rateLimit && rateLimit.max / seconds(rateLimit.per),
  ],
];

/** The fleet as it is now. Each scrape has a registry of its own, so a deleted queue leaves no series behind. */
export async function readFleetMetrics(admin: Admin): Promise<Registry> {
  const registry = new Registry();
  let up = 1;
  try {
    const [queues, nodes, limits] = await Promise.all([
      admin.queues.list(),
      admin.nodes.list(),
      admin.sharedLimits.list(),
    ]);
    reportQueues(registry, queues);
    reportNodes(registry, nodes);
    reportEach(registry, 'shared_limit', 'limit', SHARED_LIMIT_GAUGES, limits);
  } catch (error) {
    if (!isUnanswered(error)) throw error;
    up = 0;
  }
  reportGauge(registry, { name: 'drover_fleet_redis_up', help: '1 if the server could read Redis' }, () => up);
  return registry;
}

function reportEach<Report extends { name: string }>(
  registry: Registry,
  subject: string,
  label: string,
  gauges: Gauge<Report>[],
  reports: Report[],
): void {
  for (const [name, help, read] of gauges) {
    const readings = reports.flatMap((report): GaugeReading[] => {
      const value = read(report);
      return value === undefined ? [] : [{ labels: { [label]: report.name }, value }];
    });
    reportGauge(registry, { name: `drover_${subject}_${name}`, help, labelNames: [label] }, () => readings);
  }
}

function reportQueues(registry: Registry, queues: QueueReport[]): void {
  reportGauge(registry, { name: 'drover_queue_tasks', help: 'Stored tasks', labelNames: ['queue', 'state'] }, () =>
    queues.flatMap(({ name, counts }) =>
      TASK_STATES.map((state) => ({ labels: { queue: name, state }, value: counts[state] })),
    ),
  );
  reportEach(registry, 'queue', 'queue', QUEUE_GAUGES, queues);
  const unservedVersion = {
    name: 'drover_queue_unserved_version',
    help: '1 for each version of a workflow whose runs wait and that no live node has',
    labelNames: ['queue', 'task', 'version'],
  };
  reportGauge(registry, unservedVersion, () =>
    queues.flatMap(({ name: queue, warnings }) =>
      warnings.flatMap(({ versions = [] }) =>
        versions.map(({ task, version }) => ({ labels: { queue, task, version: String(version) }, value: 1 })),
      ),
    ),
  );
  const finished = counter(registry, {
    name: 'drover_queue_finished_total',
    help: 'Tasks that have ended since the queue was created',
    labelNames: ['queue', 'outcome'],
  });
  for (const { name, totals } of queues) {
    for (const [outcome, total] of Object.entries(totals)) finished.inc({ queue: name, outcome }, total);
  }
}

function reportNodes(registry: Registry, nodes: NodeReport[]): void {
  const inState = (state: string) => nodes.filter((node) => node.state === state);
  const sum = (field: 'concurrency' | 'running') => inState('live').reduce((total, node) => total + node[field], 0);
  reportGauge(registry, { name: 'drover_fleet_nodes', help: 'Worker processes', labelNames: ['state'] }, () =>
    ['live', 'stopping', 'dead'].map((state) => ({ labels: { state }, value: inState(state).length })),
  );
  reportGauge(registry, { name: 'drover_fleet_slots', help: 'Concurrency of live nodes' }, () => sum('concurrency'));
  reportGauge(registry, { name: 'drover_fleet_slots_used', help: 'Their slots that are busy' }, () => sum('running'));
}
