import {
  checkFormatVersion,
  checkServer,
  establishFormat,
  fleetPrefix,
  FORMAT_KEY,
  rememberFormat,
} from '@drover/redis';
import type { Connection, RedisClient } from '@drover/redis';
import { luaScripts } from './lua.embedded.js';
import { poll } from './quorum.js';

export interface SingletonKeys {
  /** The token of the run that holds it, or `rest`. Either way it expires. */
  lease: string;
  state: string;
}

/** The singleton that leads the schedules. */
export const SCHEDULER_LEADER = 'drover.scheduler';

type Scripts = ReturnType<typeof luaScripts>;
type ScriptName = keyof Scripts;

/** The name is escaped, so that no brace in it can end the hash tag. */
export function singletonKeys(namespace: string, name: string): SingletonKeys {
  const prefix = `${namespace}:singleton:{${encodeURIComponent(name)}}`;
  return { lease: `${prefix}:lease`, state: `${prefix}:state` };
}

/** The names of all singletons that have run. No escaped name has a colon, so this tag is nobody's. */
export function namesKey(namespace: string): string {
  return `${namespace}:singleton:{:all}:names`;
}

let scripts: Scripts | undefined;

export function scriptSource(name: ScriptName): string {
  return (scripts ??= luaScripts())[name];
}

/** A command for `Connection.send`. These scripts are short and run once a run, so they are sent whole. */
export function script<Reply>(name: ScriptName, keys: SingletonKeys, ...args: (string | number)[]) {
  return (client: RedisClient) => client.eval(scriptSource(name), 2, keys.lease, keys.state, ...args) as Promise<Reply>;
}

/**
 * Rejects with `INCOMPATIBLE` if the servers cannot run our scripts or would evict a lease, or if a later release has
 * taken the namespace over: its leases might not exclude ours. With `establishes`, a namespace that has no format gets one.
 */
export async function checkFormat(
  servers: readonly Connection[],
  namespace: string,
  timeout?: number,
  establishes = false,
): Promise<void> {
  const answers = servers.map((server) =>
    server.send(async (client) => {
      await checkServer(server, namespace);
      const stored = await client.get(fleetPrefix(namespace) + FORMAT_KEY);
      const format = stored === null && establishes ? await establishFormat(client, namespace) : Number(stored);
      if (format > 0) rememberFormat(client, format);
      return format;
    }, timeout),
  );
  checkFormatVersion(namespace, Math.max(...(await poll(answers, () => true))));
}
