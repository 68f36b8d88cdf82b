import { counter, reportGauge } from '@drover/core';
import type { Registry } from 'prom-client';
import type { Pool } from './types.js';

export function countBusy(pool: Pool): number {
  return pool.processes().filter(({ running }) => running > 0).length;
}

/** Returns the function that stops reporting. */
export function reportPool(pool: Pool, registry: Registry): () => void {
  const labels = { pool: pool.name };
  const labelNames = ['pool'];
  const gauge = (name: string, help: string, read: () => number) =>
    reportGauge(registry, { name, help, labelNames }, () => [{ labels, value: read() }]);
  const countReady = () => pool.processes().filter(({ pid }) => pid !== undefined).length;
  const gauges = [
    gauge('drover_pool_processes', 'Processes of a pool that have loaded its module.', countReady),
    gauge('drover_pool_busy_processes', 'Processes of a pool that are running work.', () => countBusy(pool)),
    gauge('drover_pool_backlog', 'Work that waits for a process of a pool.', () => pool.backlog),
  ];

  const help = 'Processes of a pool that died, were killed or could not be launched.';
  const deaths = counter(registry, { name: 'drover_pool_deaths_total', help, labelNames }).labels(labels);
  const countDeath = () => deaths.inc();
  deaths.inc(0);
  pool.on('process:died', countDeath);
  return () => {
    for (const stop of gauges) stop();
    pool.off('process:died', countDeath);
  };
}
