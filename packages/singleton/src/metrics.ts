import { counter, reportGauge } from '@drover/core';
import type { Registry } from 'prom-client';

const labelNames = ['singleton'];

export function singletonMetrics(registry: Registry, singleton: string, isHeld: () => boolean) {
  const runs = counter(registry, {
    name: 'drover_singleton_runs_total',
    help: 'Runs of a singleton that ended in this process',
    labelNames: [...labelNames, 'outcome'],
  });
  const losses = counter(registry, {
    name: 'drover_singleton_leases_lost_total',
    help: 'Leases that expired or vanished under a run',
    labelNames,
  });
  losses.inc({ singleton }, 0);
  return {
    ran: (outcome: 'completed' | 'failed') => runs.inc({ singleton, outcome }),
    lost: () => losses.inc({ singleton }),
    close: reportGauge(
      registry,
      { name: 'drover_singleton_leases_held', help: '1 while this process holds the lease', labelNames },
      () => [{ labels: { singleton }, value: Number(isHeld()) }],
    ),
  };
}
