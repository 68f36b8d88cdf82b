import { setTimeout as sleep } from 'node:timers/promises';
import { startCluster } from '../../topologies/cluster.js';
import { startServer } from '../../topologies/deployment.js';
import { startSentinels } from '../../topologies/sentinel.js';
import { clusterFaults, networkFaults, restart, sentinelFaults, serverFaults, type Faults } from './faults.js';

export const TOPOLOGIES = ['single', 'sentinel', 'cluster'] as const;
export type Topology = (typeof TOPOLOGIES)[number];

export const LONG_OUTAGE = 'Redis away for a minute';
export const RESTART = 'Redis killed and restarted';

/** The servers of a run, how to use them without loss, and what can go wrong with them. */
export async function openVenue(topology: Topology) {
  if (topology === 'sentinel') {
    const sentinels = await startSentinels();
    return { ...sentinels, replicas: 2, shards: 1, proxiedPort: undefined, faults: sentinelFaults(sentinels) };
  }
  if (topology === 'cluster') {
    const cluster = await startCluster();
    return { ...cluster, replicas: 1, shards: 3, proxiedPort: undefined, faults: clusterFaults(cluster) };
  }
  // Small rewrites keep each restart short.
  const storage = ['--appendonly', 'yes', '--appendfsync', 'always', '--auto-aof-rewrite-min-size', '16mb'];
  const server = await startServer(() => storage);
  const faults: Faults = {
    ...networkFaults(),
    ...serverFaults(server),
    [RESTART]: restart(server),
    [LONG_OUTAGE]: restart(server, () => sleep(60_000)),
  };
  return {
    redis: server.url,
    replicas: 0,
    shards: 1,
    proxiedPort: server.port,
    faults,
    primaries: async () => [server],
    close: () => server.close(),
  };
}
