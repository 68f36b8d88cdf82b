import { checkFunction, Connection } from '@drover/core';
import { Contender, type ContenderRun, type Singleton } from './contender.js';
import type { Lease } from './lease.js';
import { toSingletonSettings, type SingletonOptions } from './settings.js';

/** Calls `run` again and again, such that across all processes one run of `name` is active at a time. */
export function createSingleton(options: SingletonOptions, run: (lease: Lease) => unknown): Singleton {
  checkFunction(run, 'The run of a singleton');
  return createContender(options, (held) => run(held.lease));
}

export function createContender(options: SingletonOptions, run: ContenderRun): Singleton {
  const { targets, ...settings } = toSingletonSettings(options);
  return new Contender(
    settings,
    ({ defer }) => {
      const servers = targets.map((target) => new Connection({ target, logger: settings.logger }));
      defer(() => servers.forEach((server) => server.close()));
      return servers;
    },
    run,
  );
}
