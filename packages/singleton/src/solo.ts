import { checkFunction, checkOptions, deferred, DroverError } from '@drover/core';
import type { Duration } from '@drover/core';
import type { Lease } from './lease.js';
import type { SingletonOptions } from './settings.js';
import { createContender } from './singleton.js';

/** The options that mean the same as those of `createSingleton`. */
const SHARED_OPTIONS = ['redis', 'lockServers', 'logger', 'registry', 'allowEviction'] as const;

export interface SoloOptions extends Pick<SingletonOptions, (typeof SHARED_OPTIONS)[number]> {
  /** With `port`, a short way to give `redis`. */
  host?: string;
  port?: number;
  /** One second by default. Nothing touches the lease but the run. */
  ttl?: Duration;
  /** One second by default. */
  ping?: Duration;
  interval?: Duration;
  /** The namespace. `'solo'` by default. */
  prefix?: string;
}

export type SoloCallback = (error: Error | null) => void;

export interface SoloWorker extends Pick<Lease, 'fence' | 'signal'> {
  touch: (callback?: SoloCallback) => void;
  extend: (duration: Duration, callback?: SoloCallback) => void;
  /** Ends the run. The callback gets `LEASE_LOST` if the ttl had ended it already. */
  done: (callback?: SoloCallback) => void;
}

export interface SoloHandle {
  /** Waits for a run in progress to call `done` or to lose its lease. */
  stop(): Promise<void>;
}

const OPTIONS = ['host', 'port', 'ttl', 'ping', 'interval', 'prefix', ...SHARED_OPTIONS];

/**
 * A singleton in callback form, already started. A run lasts until `done` is called or the ttl passes.
 * When Redis cannot be reached or holds a newer format, `callback` is called once with the error and no worker.
 */
export function solo(
  id: string,
  options: SoloOptions,
  callback: (error: Error | null, worker: SoloWorker) => unknown,
): SoloHandle {
  checkOptions(options, OPTIONS, 'the options of solo');
  checkFunction(callback, 'The callback of solo');
  const { host, port, prefix = 'solo', ttl = 1000, ...rest } = options;
  const hasAddress = host !== undefined || port !== undefined;
  if (hasAddress && rest.redis !== undefined) {
    throw new DroverError('INVALID_ARGUMENT', 'solo takes either host and port, or redis, but it was given both.');
  }
  const redis = hasAddress ? { host: host ?? 'localhost', port: port ?? 6379 } : rest.redis;

  const singleton = createContender(
    { ...rest, name: id, redis, namespace: prefix, ttl, autoTouch: false },
    (held, givenBack) => {
      const run = deferred();
      void held.ended.then(run.resolve);
      const done = async () => {
        run.resolve();
        await givenBack;
        if (held.loss) throw held.loss;
      };
      Promise.resolve(callback(null, toWorker(held.lease, done))).catch(run.reject);
      return run.promise;
    },
  );
  singleton.on('redis:unreachable', ({ error }) => callback(error, undefined as never));
  singleton.start().catch((error: unknown) => process.nextTick(callback, error));
  return { stop: () => singleton.stop() };
}

function toWorker({ fence, signal, touch, extend }: Lease, done: () => Promise<void>): SoloWorker {
  return {
    fence,
    signal,
    touch: (callback) => report(touch(), callback),
    extend: (duration, callback) => report(extend(duration), callback),
    done: (callback) => report(done(), callback),
  };
}

/** Outside the promise chain, so that a callback that throws is not called again with its own error. */
function report(outcome: Promise<void>, callback: SoloCallback = () => {}): void {
  outcome.then(
    () => process.nextTick(callback, null),
    (error: unknown) => process.nextTick(callback, error),
  );
}
