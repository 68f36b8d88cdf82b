import { counter, reportGauge } from '@drover/core';
import { Gauge, type Registry } from 'prom-client';
import type { Backlog } from '../status.js';

type ReadBacklog = () => Promise<Backlog | undefined>;

const labelNames = ['table'];

const GAUGES = [
  {
    name: 'drover_outbox_backlog',
    help: 'Committed rows that wait to be sent',
    pick: ({ backlog }: Backlog) => backlog,
  },
  {
    name: 'drover_outbox_oldest_seconds',
    help: 'How long ago the first of the waiting rows was inserted, or 0',
    pick: ({ oldestAge }: Backlog) => oldestAge / 1000,
  },
  {
    name: 'drover_outbox_set_aside',
    help: 'Rows that can never be sent',
    pick: ({ setAside }: Backlog) => setAside,
  },
];

/** By registry, the relays that report to it, each with its table. */
const readersOf = new WeakMap<Registry, Map<ReadBacklog, string>>();

/** The table is read at each scrape, so the figures are right while the relay is stuck, and cost nothing unasked. */
export function relayMetrics(registry: Registry, table: string, read: ReadBacklog, isReady: () => boolean) {
  const readers = readersOf.get(registry) ?? new Map<ReadBacklog, string>();
  readersOf.set(registry, readers);
  let reading: ReturnType<ReadBacklog> | undefined;
  const readOnce = () => (reading ??= read().finally(() => (reading = undefined)));
  readers.set(readOnce, table);

  for (const { pick, ...spec } of GAUGES.filter(({ name }) => !registry.getSingleMetric(name))) {
    const gauge: Gauge = new Gauge({
      ...spec,
      labelNames,
      registers: [registry],
      async collect() {
        const all = await Promise.all(Array.from(readers, async ([reader, table]) => [table, await reader()] as const));
        gauge.reset();
        for (const [table, backlog] of all) if (backlog) gauge.set({ table }, pick(backlog));
      },
    });
  }
  const ready = { name: 'drover_outbox_relay_ready', help: '1 while this relay can send', labelNames };
  const stopReporting = reportGauge(registry, ready, () => [{ labels: { table }, value: Number(isReady()) }]);
  const relayed = counter(registry, {
    name: 'drover_outbox_relayed_total',
    help: 'Rows that this relay sent',
    labelNames,
  });
  relayed.inc({ table }, 0);
  return {
    countSent: (count: number) => relayed.inc({ table }, count),
    close() {
      readers.delete(readOnce);
      stopReporting();
    },
  };
}
