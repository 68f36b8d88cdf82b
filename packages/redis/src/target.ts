import { isIP } from 'node:net';
import { createSecureContext } from 'node:tls';
import { checkInteger, checkOptions, definedIn, DroverError, messageOf } from '@drover/core';
import type { ClusterNode, ClusterOptions, RedisOptions } from 'ioredis';
import { CredentialSource, type CredentialsProvider } from './credentials.js';
import type { Handshake } from './handshake.js';

/** Of ioredis 5 or 6. Its type for `Connector` would fit only our own copy. */
type AnyVersion<Options> = Omit<Options, 'Connector'> & { Connector?: new (options: unknown) => object };

interface ServerSource extends AnyVersion<RedisOptions> {
  /** Says where the server is. The options beside it beat the rest of what it says. */
  url?: string;
  /** Asked at each connect, for a password that expires. */
  credentials?: CredentialsProvider;
}

interface ClusterSource {
  cluster: string[];
  options?: Omit<ClusterOptions, 'redisOptions'> & {
    redisOptions?: AnyVersion<NonNullable<ClusterOptions['redisOptions']>>;
  };
  /** Asked at each connect to a node, for a password that expires. */
  credentials?: CredentialsProvider;
}

/** A `Redis` or `Cluster` of ioredis 5 or 6. The classes themselves would fit only our own copy of ioredis. */
interface LendingClient {
  readonly isCluster: boolean;
  readonly status: string;
  readonly options: object;
  sendCommand(...args: never[]): unknown;
}

/** A URL, ioredis options (Sentinel too) with or without one, the nodes of a cluster, or a client that lends its settings. */
export type RedisSource = string | ServerSource | ClusterSource | LendingClient;

export type RedisTarget = Handshake & {
  /** Why every call is refused, for a target that stands in for a missing one. */
  refusal?: string;
} & ({ kind: 'single'; options: RedisOptions } | { kind: 'cluster'; nodes: ClusterNode[]; options: ClusterOptions });

type Address = Pick<RedisOptions, 'host' | 'port'>;

const PLACES = ['host', 'port', 'path', 'sentinels'] as const;

export function toRedisTarget(source: RedisSource | undefined, argument = 'redis'): RedisTarget {
  if (source === undefined) return defaultTarget();
  if (typeof source === 'string') return { kind: 'single', options: parseUrl(source, argument) };
  // A client of another library has options too, which would pass for those of localhost.
  if (typeof source !== 'object' || source === null || Array.isArray(source) || isOtherClient(source)) {
    throw refuse(`${argument} must be a URL, { url, …ioredis options }, { cluster: [url, …] } or an ioredis client.`);
  }
  const target =
    'sendCommand' in source
      ? borrow(source)
      : 'cluster' in source
        ? parseCluster(source, argument)
        : parseServer(source, argument);
  const { keyPrefix, tls } = (target.kind === 'cluster' ? target.options.redisOptions : target.options) ?? {};
  if (keyPrefix || target.options.keyPrefix) {
    throw refuse(`${argument} has a keyPrefix, which Redis scripts do not see. Use the namespace option instead.`);
  }
  checkTls(tls, argument);
  return target;
}

/** Where a target is, for logs and errors. It has no credentials. */
export function describeTarget(target: RedisTarget): string {
  if (target.kind === 'cluster') return 'the Redis Cluster';
  const { sentinels, name, path, host = 'localhost', port = 6379 } = target.options;
  if (sentinels) return `the Redis primary "${name}"`;
  return `Redis at ${path ?? `${host.includes(':') ? `[${host}]` : host}:${port}`}`;
}

function defaultTarget(): RedisTarget & { kind: 'single' } {
  const { REDIS_URL, NODE_ENV, NEXT_PHASE } = process.env;
  if (REDIS_URL) return { kind: 'single', options: parseUrl(REDIS_URL, 'REDIS_URL') };
  if (NODE_ENV !== 'production') return { kind: 'single', options: { host: 'localhost', port: 6379 } };
  const refusal = 'With NODE_ENV=production, pass the redis option or set REDIS_URL.';
  // `next build` loads every route in production mode, often where there is no Redis. Only a call is refused there.
  if (NEXT_PHASE === 'phase-production-build') return { kind: 'single', options: {}, refusal };
  throw refuse(refusal);
}

function isOtherClient(source: object): boolean {
  return 'sendCommand' in source && !('status' in source);
}

function borrow(client: LendingClient): RedisTarget {
  if (!client.isCluster) return { kind: 'single', options: { ...client.options } };
  const { startupNodes } = client as unknown as { startupNodes: ClusterNode[] };
  const nodes = startupNodes.map((node) => (typeof node === 'object' ? node : toNode(String(node))));
  return { kind: 'cluster', nodes, options: { ...client.options }, clusterNames: namesOf(nodes) };
}

/** ioredis also takes a URL, `host:port` or a port alone. */
function toNode(text: string): RedisOptions {
  if (/^\d+$/.test(text)) return { host: '127.0.0.1', port: Number(text) };
  const { host, port, username, password } = parseUrl(text.includes('://') ? text : `redis://${text}`, 'redis');
  return { host, port, ...(password && { username, password }) };
}

function parseServer(source: ServerSource, argument: string): RedisTarget {
  const { url, credentials, ...options } = source as ServerSource & RedisOptions;
  // ioredis would ignore it and connect to localhost.
  if (options.host?.includes('://')) throw refuse(`${argument}.host is a URL. Pass it as ${argument}.url.`);
  if (options.port !== undefined) checkInteger(Number(options.port), `${argument}.port`, 1, 65_535);
  const place = PLACES.find((name) => options[name] !== undefined);
  if (url !== undefined && place) throw refuse(`${argument} has both url and ${place}. Leave one of them out.`);

  const target = { kind: 'single', options, credentials: toCredentialSource(credentials, argument) } as const;
  if (!('url' in source) || place) return target;
  // An unset variable as `url` is like one as `redis`.
  const named = url === undefined ? defaultTarget() : { options: parseUrl(url, `${argument}.url`) };
  const tls = options.tls || named.options.tls;
  return { ...named, ...target, options: { ...named.options, ...definedIn(options), tls } };
}

function parseCluster(source: ClusterSource, argument: string): RedisTarget {
  checkOptions(source, ['cluster', 'options', 'credentials'], argument);
  const nodes = Array.isArray(source.cluster) ? source.cluster.map((url) => parseUrl(url, `${argument}.cluster`)) : [];
  if (!nodes[0]) throw refuse(`${argument}.cluster must list the URL of at least one node.`);
  if (nodes.some(({ db }) => db)) throw refuse(`${argument}.cluster has a database number, but a cluster has only 0.`);
  // Nodes that are discovered later need the credentials too.
  const { username, password, tls, family } = nodes[0];
  const given = definedIn(source.options?.redisOptions ?? {});
  const redisOptions = { username, password, tls, ...(family && { family }), ...given };
  return {
    kind: 'cluster',
    nodes: nodes.map(({ host, port }) => ({ host, port })),
    options: { ...source.options, redisOptions } as ClusterOptions,
    credentials: toCredentialSource(source.credentials, argument),
    clusterNames: namesOf(nodes),
  };
}

function namesOf(nodes: Address[]): string[] {
  return [...new Set(nodes.flatMap(({ host }) => (host && !isIP(host) ? [host] : [])))];
}

function toCredentialSource(provider: CredentialsProvider | undefined, argument: string): CredentialSource | undefined {
  if (provider === undefined) return undefined;
  if (typeof provider === 'function') return new CredentialSource(provider);
  throw refuse(`${argument}.credentials must be a function that returns { username, password }.`);
}

/** ioredis would find out as it connects, and then never try again. */
function checkTls(tls: RedisOptions['tls'], argument: string): void {
  try {
    if (typeof tls === 'object') createSecureContext(tls);
  } catch (error) {
    // Node's message about a value of the wrong type quotes the value, which may be a key.
    throw refuse(`The tls settings of ${argument} cannot be used: ${messageOf(error).split(' Received ')[0]}`);
  }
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

function refuse(message: string): DroverError {
  return new DroverError('INVALID_ARGUMENT', message);
}
