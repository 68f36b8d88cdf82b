import { once } from 'node:events';
import { checkFunction, hasCode } from '@drover/core';
import { Connection } from '@drover/redis';
import { Contender, type ContenderRun, type Singleton } from './contender.js';
import type { Lease } from './lease.js';
import { toSingletonSettings, type SingletonOptions } from './settings.js';
import { checkFormat } from './storage.js';

const FIRST_ANSWER_WITHIN = 2000;

/** Calls `run` again and again, such that across all processes one run of `name` is active at a time. */
export function createSingleton(options: SingletonOptions, run: (lease: Lease) => unknown): Singleton {
  checkFunction(run, 'The run of a singleton');
  return createContender(options, (held) => run(held.lease));
}

export function createContender(options: SingletonOptions, run: ContenderRun): Singleton {
  const { targets, ...settings } = toSingletonSettings(options);
  return new Contender(
    settings,
    async ({ defer, stopping }) => {
      const { logger, allowEviction } = settings;
      const servers = targets.map((target) => new Connection({ target, logger, allowEviction }));
      defer(() => servers.forEach((server) => server.close()));
      await refuseNewerFormat(servers, settings.namespace, stopping);
      return servers;
    },
    run,
  );
}

/** A start does not wait out an outage: the format is checked again before every lease. */
async function refuseNewerFormat(servers: Connection[], namespace: string, stopping: AbortSignal): Promise<void> {
  const check = checkFormat(servers, namespace, FIRST_ANSWER_WITHIN).catch((error: unknown) => {
    if (hasCode(error, 'INCOMPATIBLE')) throw error;
  });
  await Promise.race([check, once(stopping, 'abort'), ...servers.map(({ client }) => once(client, 'error'))]);
}
