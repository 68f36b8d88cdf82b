import { isIP } from 'node:net';
import type { Cluster, ClusterNode, ClusterOptions, Redis, RedisOptions } from 'ioredis';
import type { Registry } from 'prom-client';
import { DroverError } from './errors.js';
import { toLogger, type Logger } from './logger.js';
import { checkIdentifier, checkInteger, checkOptions, invalid } from './validate.js';

/** A URL, ioredis options (Sentinel too), the nodes of a cluster, or an ioredis client that lends its settings. */
export type RedisSource = string | RedisOptions | { cluster: string[]; options?: ClusterOptions } | Redis | Cluster;

export type RedisTarget =
  { kind: 'single'; options: RedisOptions } | { kind: 'cluster'; nodes: ClusterNode[]; options: ClusterOptions };

/** The options of everything that talks to Redis. */
export interface ClientOptions {
  /** `REDIS_URL` by default, else localhost, which `NODE_ENV=production` refuses. */
  redis?: RedisSource;
  /** Keeps deployments that share a Redis apart. `'drover'` by default. */
  namespace?: string;
  /** By default warnings and errors go to stderr. `false` is silent. */
  logger?: Logger | false;
  /** A prom-client registry for its metrics. */
  registry?: Registry;
}

export interface ClientSettings {
  target: RedisTarget;
  namespace: string;
  logger: Logger;
  registry: Registry | undefined;
}

export const CLIENT_OPTIONS = ['redis', 'namespace', 'logger', 'registry'];

export function toClientSettings({ redis, namespace = 'drover', logger, registry }: ClientOptions): ClientSettings {
  if (registry !== undefined && typeof registry?.getSingleMetric !== 'function') {
    throw invalid('registry', 'a prom-client Registry', registry);
  }
  return {
    target: toRedisTarget(redis),
    namespace: checkIdentifier(namespace, 'namespace'),
    logger: toLogger(logger),
    registry,
  };
}

export function toRedisTarget(source: RedisSource | undefined, argument = 'redis'): RedisTarget {
  if (source === undefined) return defaultTarget();
  if (typeof source === 'string') return { kind: 'single', options: withServerName(parseUrl(source, argument)) };
  if (typeof source !== 'object' || source === null || Array.isArray(source)) {
    throw refuse(`${argument} must be a URL, ioredis options, { cluster: [url, …] } or an ioredis client.`);
  }
  const target =
    'sendCommand' in source
      ? borrow(source)
      : 'cluster' in source
        ? parseCluster(source, argument)
        : parseOptions(source, argument);
  if (target.options.keyPrefix || (target.kind === 'cluster' && target.options.redisOptions?.keyPrefix)) {
    throw refuse(`${argument} has a keyPrefix, which Redis scripts do not see. Use the namespace option instead.`);
  }
  return target;
}

/** Where a target is, for logs and errors. It has no credentials. */
export function describeTarget(target: RedisTarget): string {
  if (target.kind === 'cluster') return 'the Redis Cluster';
  const { sentinels, name, path, host = 'localhost', port = 6379 } = target.options;
  if (sentinels) return `the Redis primary "${name}"`;
  return `Redis at ${path ?? `${host.includes(':') ? `[${host}]` : host}:${port}`}`;
}

function defaultTarget(): RedisTarget {
  const { REDIS_URL, NODE_ENV } = process.env;
  if (REDIS_URL) return toRedisTarget(REDIS_URL, 'REDIS_URL');
  if (NODE_ENV === 'production') throw refuse('With NODE_ENV=production, pass the redis option or set REDIS_URL.');
  return { kind: 'single', options: { host: 'localhost', port: 6379 } };
}

function borrow(client: Redis | Cluster): RedisTarget {
  if (!client.isCluster) return { kind: 'single', options: { ...(client as Redis).options } };
  const { startupNodes, options } = client as unknown as { startupNodes: ClusterNode[]; options: ClusterOptions };
  const nodes = startupNodes.map((node) => (typeof node === 'object' ? node : toNode(String(node))));
  return { kind: 'cluster', nodes, options: { ...options } };
}

/** ioredis also takes a URL, `host:port` or a port alone. */
function toNode(text: string): ClusterNode {
  if (/^\d+$/.test(text)) return { host: '127.0.0.1', port: Number(text) };
  const { host, port, username, password } = parseUrl(text.includes('://') ? text : `redis://${text}`, 'redis');
  return { host, port, ...(password && { username, password }) };
}

function parseOptions(options: RedisOptions, argument: string): RedisTarget {
  // ioredis would ignore these and connect to localhost.
  if ('url' in options) throw refuse(`${argument} has no option "url". Pass the URL itself as ${argument}.`);
  if (options.host?.includes('://')) throw refuse(`${argument}.host is a URL. Pass the URL itself as ${argument}.`);
  if (options.port !== undefined) checkInteger(Number(options.port), `${argument}.port`, 1, 65_535);
  return { kind: 'single', options };
}

function parseCluster(source: { cluster: string[]; options?: ClusterOptions }, argument: string): RedisTarget {
  checkOptions(source, ['cluster', 'options'], argument);
  const nodes = Array.isArray(source.cluster) ? source.cluster.map((url) => parseUrl(url, `${argument}.cluster`)) : [];
  if (!nodes[0]) throw refuse(`${argument}.cluster must list the URL of at least one node.`);
  if (nodes.some(({ db }) => db)) throw refuse(`${argument}.cluster has a database number, but a cluster has only 0.`);
  // Nodes that are discovered later need the credentials too.
  const { username, password, tls, family } = nodes[0];
  const redisOptions = { username, password, tls, ...(family && { family }), ...source.options?.redisOptions };
  return {
    kind: 'cluster',
    nodes: nodes.map(({ host, port }) => ({ host, port })),
    options: { ...source.options, redisOptions },
  };
}

function parseUrl(text: string, argument: string): RedisOptions {
  try {
    const url = new URL(text);
    const db = /^\/?(\d*)$/.exec(url.pathname)?.[1];
    const { family, ...unknown } = Object.fromEntries(url.searchParams);
    if (
      /^rediss?:$/.test(url.protocol) &&
      url.hostname &&
      db !== undefined &&
      !url.hash &&
      Object.keys(unknown).length === 0
    ) {
      return {
        host: url.hostname.replace(/^\[|\]$/g, ''),
        port: Number(url.port || 6379),
        db: Number(db),
        username: decodeURIComponent(url.username) || undefined,
        password: decodeURIComponent(url.password) || undefined,
        ...(family && { family: Number(family) }),
        ...(url.protocol === 'rediss:' && { tls: {} }),
      };
    }
  } catch {
    // Neither the text nor the parser's error is passed on: both may hold a password.
  }
  throw refuse(
    `${argument} must be a URL of the form redis[s]://[user:password@]host[:port][/db], with special characters in the password percent-encoded.`,
  );
}

/** Hosted servers share an address, and are told apart by the name in the handshake. Node sends none unless asked. */
function withServerName(options: RedisOptions): RedisOptions {
  return options.tls && !isIP(options.host ?? '') ? { ...options, tls: { servername: options.host } } : options;
}

function refuse(message: string): DroverError {
  return new DroverError('INVALID_ARGUMENT', message);
}
