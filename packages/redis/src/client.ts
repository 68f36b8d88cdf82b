import { Cluster, Redis, type RedisOptions } from 'ioredis';
import { isSignedOut } from './failures.js';
import { prepareClusterHandshakes, prepareHandshakes } from './handshake.js';
import type { RedisTarget } from './target.js';

export type RedisClient = Redis | Cluster;

/** Quick enough that a cancellation sent during a reconnect still arrives within a second. */
const reconnectDelay = (attempt: number) => Math.min(attempt * 50, 300) + Math.floor(Math.random() * 100);

/** Drover resends, not ioredis: only we know which commands are safe to repeat, and for how long a caller waits. */
const RULES = {
  lazyConnect: true,
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  autoResubscribe: false,
  enableAutoPipelining: false,
  enableReadyCheck: true,
  maxRetriesPerRequest: 0,
  commandTimeout: undefined,
  socketTimeout: undefined,
  stringNumbers: false,
  protocol: 2,
  replyMapping: 'legacy',
  disconnectTimeout: 100,
  maxLoadingRetryTime: 250,
} satisfies RedisOptions;

/** An unconnected ioredis client with the target's settings and Drover's rules. `overrides` beat both. */
export function createRedisClient(target: RedisTarget, overrides: RedisOptions = {}): RedisClient {
  // After a demotion the name, or Sentinel, leads to the new primary. After an expiry, new credentials are asked for.
  const reconnectOnError = (error: Error) =>
    /\b(READONLY|UNBLOCKED)\b/.test(error.message) || (target.credentials !== undefined && isSignedOut(error));
  if (target.kind === 'single') {
    const client = new Redis({
      // ioredis would ignore `tls` behind Sentinel, and wait for ever on a sentinel that is frozen.
      enableTLSForSentinelMode: Boolean(target.options.tls),
      ...target.options,
      ...RULES,
      reconnectOnError,
      role: 'master',
      sentinelCommandTimeout: target.options.sentinelCommandTimeout ?? 2000,
      retryStrategy: reconnectDelay,
      sentinelRetryStrategy: reconnectDelay,
      sentinelReconnectStrategy: () => 1000,
      failoverDetector: Boolean(target.options.sentinels),
      ...overrides,
    } as RedisOptions & { replyMapping: 'legacy' });
    return prepareHandshakes(client, target);
  }
  const cluster = new Cluster(target.nodes, {
    // ioredis would connect to the address, which the certificate does not name.
    dnsLookup: (hostname, callback) => callback(null, hostname),
    // It includes the wait for credentials, which may come over the network.
    ...(target.credentials && { slotsRefreshTimeout: 5000 }),
    ...target.options,
    lazyConnect: true,
    enableOfflineQueue: false,
    enableAutoPipelining: false,
    scaleReads: 'master',
    maxRedirections: 3,
    retryDelayOnFailover: 0,
    retryDelayOnClusterDown: 0,
    retryDelayOnTryAgain: 1,
    clusterNodeRetryStrategy: null,
    clusterRetryStrategy: reconnectDelay,
    // A node's client connects at its first command, so it needs the queue that the cluster client goes without.
    redisOptions: {
      ...target.options.redisOptions,
      ...RULES,
      reconnectOnError,
      enableOfflineQueue: true,
      ...overrides,
    } as RedisOptions & { replyMapping: 'legacy' },
  });
  return prepareClusterHandshakes(cluster, target);
}

/** The connections to the primaries, of which a single server is the only one. */
export function primariesOf(client: RedisClient): Redis[] {
  return 'slots' in client ? client.nodes('master') : [client];
}

/** The connection to the primary that a cluster client takes to hold `slot`. It follows no redirection. */
export function primaryOf(cluster: Cluster, slot: number): Redis {
  const address = cluster.slots[slot]?.[0];
  const primary = cluster.nodes().find(({ options }) => `${options.host}:${options.port}` === address);
  if (!primary) throw new Error(`No connection to the primary of hash slot ${slot}`);
  return primary;
}
