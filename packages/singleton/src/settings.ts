import {
  checkArray,
  checkBoolean,
  checkName,
  checkOptions,
  DroverError,
  invalid,
  toBackoffCurve,
  toMillis,
} from '@drover/core';
import type { BackoffOptions, Duration } from '@drover/core';
import { CLIENT_OPTIONS, describeTarget, toClientSettings, toRedisTarget } from '@drover/redis';
import type { ClientOptions, RedisSource, RedisTarget } from '@drover/redis';
import type { Courier } from './courier.js';
import { SCHEDULER_LEADER } from './storage.js';

export interface SingletonOptions extends ClientOptions {
  name: string;
  /** An odd number of independent Redis servers that hold the lease in place of `redis`. */
  lockServers?: readonly RedisSource[];
  /** A lease expires this long after it was last touched. 10 seconds by default. */
  ttl?: Duration;
  /** How often a waiting process tries. One second by default. */
  ping?: Duration;
  /** The rest between one run's end and the next one's start, across all processes. None by default. */
  interval?: Duration;
  /** `false` leaves touching to the run, which makes the ttl a watchdog for hung work. */
  autoTouch?: boolean;
  /** How long this process stands back after a run that threw. By default `ping`, doubling up to 30 seconds. */
  backoff?: Duration | BackoffOptions;
  /** How long `stop()` waits for the run. 25 seconds by default. */
  shutdownTimeout?: Duration;
}

export type SingletonSettings = Omit<ReturnType<typeof toSingletonSettings>, 'targets'> & { courier?: Courier };

const OPTIONS = ['name', 'lockServers', 'ttl', 'ping', 'interval', 'autoTouch', 'backoff', 'shutdownTimeout'];
const MIN_TTL = 50;
const MAX_BACKOFF = 30_000;

export function toSingletonSettings(options: SingletonOptions) {
  checkOptions(options, [...OPTIONS, ...CLIENT_OPTIONS], 'the options of createSingleton');
  const { lockServers, ttl = '10s', interval = 0, autoTouch = true, shutdownTimeout = '25s' } = options;
  if (options.name === SCHEDULER_LEADER) {
    throw invalid('The singleton name', "another than the scheduler's", options.name);
  }
  const lockTargets = lockServers === undefined ? undefined : toLockTargets(lockServers);
  const { target, ...client } = toClientSettings({ ...options, redis: options.redis ?? lockServers?.[0] });
  const ping = toMillis(options.ping ?? '1s', 'ping', 1);
  return {
    ...client,
    targets: lockTargets ?? [target],
    hasLockServers: lockTargets !== undefined,
    name: checkName(options.name, 'The singleton name'),
    ttl: toMillis(ttl, 'ttl', MIN_TTL),
    ping,
    interval: toMillis(interval, 'interval'),
    autoTouch: checkBoolean(autoTouch, 'autoTouch'),
    backoff: toBackoffCurve(options.backoff ?? { delay: ping, max: Math.max(ping, MAX_BACKOFF) }, 'backoff'),
    shutdownTimeout: toMillis(shutdownTimeout, 'shutdownTimeout'),
  };
}

export function toLockTargets(lockServers: readonly RedisSource[]): RedisTarget[] {
  const targets = checkArray(lockServers, 'lockServers').map((source, index) =>
    toRedisTarget(source ?? '', `lockServers[${index}]`),
  );
  if (targets.length % 2 === 0) {
    const message = `lockServers must list an odd number of servers, so that a vote cannot tie, but it has ${targets.length}.`;
    throw new DroverError('INVALID_ARGUMENT', message);
  }
  const places = targets.filter((target) => target.kind === 'single' && !target.options.sentinels).map(describeTarget);
  const repeated = places.find((place, index) => places.indexOf(place) !== index);
  if (repeated) {
    throw new DroverError('INVALID_ARGUMENT', `lockServers must be independent, but ${repeated} is listed twice.`);
  }
  return targets;
}
