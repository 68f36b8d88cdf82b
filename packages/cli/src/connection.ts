import type { ClientOptions, RedisSource } from '@drover/redis';
import type { Option } from 'commander';
import { usageError } from './failures.js';
import { setting, toggled } from './flags.js';
import { findDevRedis } from './services/dev-redis.js';

export interface ConnectionFlags {
  redis?: string;
  cluster?: boolean;
  namespace?: string;
  allowEviction?: boolean;
}

type Connection = Pick<ClientOptions, 'redis' | 'namespace' | 'allowEviction' | 'encryption'>;

export const lockServersFlag = (): Option =>
  setting('--lock-servers <urls>', 'those of the singletons that have their own', urlsIn);

/** The flags, else what a module's `config` says, else `REDIS_URL`, else the Redis of a `drover dev` in this folder. */
export function connectionOf(flags: ConnectionFlags, config: Connection = {}): Connection {
  const namespace = flags.namespace ?? config.namespace;
  const redis = flags.redis ?? config.redis ?? (process.env.REDIS_URL || findDevRedis());
  const cluster = toggled(flags.cluster, 'DROVER_CLUSTER');
  if (cluster && redis === undefined) throw usageError('--cluster needs the URL of a node, in --redis or REDIS_URL.');
  const allowEviction = toggled(flags.allowEviction, 'DROVER_ALLOW_EVICTION') ?? config.allowEviction;
  // No flag takes a secret, since other users can read a command line. Without a `config`, each client reads the variable.
  const { encryption } = config;
  return {
    namespace,
    allowEviction,
    encryption,
    redis: typeof redis === 'string' ? toRedisSource(redis, cluster) : redis,
  };
}

/** Makes a URL the default for the clients that a module creates itself, which would otherwise use another Redis. */
export function shareRedisUrl(flags: ConnectionFlags): void {
  const { redis } = flags.redis === undefined ? {} : connectionOf(flags);
  if (typeof redis === 'string') process.env.REDIS_URL = redis;
}

/** A password may have a comma in it. */
function urlsIn(text: string): string[] {
  return text.split(/,\s*(?=rediss?:)/);
}

function toRedisSource(text: string, cluster: boolean | undefined): RedisSource {
  if (!text.startsWith('{')) return cluster ? { cluster: urlsIn(text) } : text;
  try {
    return JSON.parse(text) as RedisSource;
  } catch {
    // The parser's message quotes the text, which may hold a password.
    throw usageError('--redis starts like JSON, but is not valid JSON.');
  }
}
