import { checkBoolean, checkIdentifier, invalid, toCipher, toLogger } from '@drover/core';
import type { EncryptionOptions, Logger } from '@drover/core';
import type { Registry } from 'prom-client';
import { toRedisTarget, type RedisSource } from './target.js';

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
  /** Use a Redis that evicts keys when it is full, and accept that it can then lose tasks, leases and blobs. */
  allowEviction?: boolean;
  /** Keeps tasks' data secret from Redis. It is on if `DROVER_ENCRYPTION_SECRETS` is set, unless this is `false`. */
  encryption?: EncryptionOptions | false;
}

export type ClientSettings = ReturnType<typeof toClientSettings>;

export const CLIENT_OPTIONS = ['redis', 'namespace', 'logger', 'registry', 'allowEviction', 'encryption'] as const;

export function toClientSettings(options: ClientOptions) {
  const { redis, namespace = 'drover', logger, registry, allowEviction = false } = options;
  if (registry !== undefined && typeof registry?.getSingleMetric !== 'function') {
    throw invalid('registry', 'a prom-client Registry', registry);
  }
  return {
    target: toRedisTarget(redis),
    namespace: checkIdentifier(namespace, 'namespace'),
    logger: toLogger(logger),
    registry,
    allowEviction: checkBoolean(allowEviction, 'allowEviction'),
    cipher: toCipher(options.encryption),
  };
}
