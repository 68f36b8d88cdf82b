import { isRefused, primariesOf } from '@drover/redis';
import type { Redis } from 'ioredis';
import type { Engine } from '../engine.js';

export interface ServerFacts {
  address: string;
  /** The fields of `INFO`. */
  info: Record<string, string | undefined>;
  /** Milliseconds by which this machine's clock is surely ahead of the server's. Negative if it is behind. */
  skew: number;
  /** Whether this user may change its settings with CONFIG, which most hosts block. */
  isConfigurable: boolean;
}

const toMillis = ([seconds, micros]: (number | string)[]) => Number(seconds) * 1000 + Math.floor(Number(micros) / 1000);

export async function readTime(engine: Engine): Promise<number> {
  return toMillis(await engine.connection.send((client) => client.time()));
}

/** A replica answers PING, but refuses any script that may write. The key only routes the call. */
export async function pingPrimary(engine: Engine): Promise<void> {
  await engine.checkServer();
  await engine.connection.send((client) => client.eval('#!lua flags=allow-oom\nreturn 1', 1, engine.fleet.own));
}

/** Of every primary. */
export function readServerFacts(engine: Engine): Promise<ServerFacts[]> {
  return engine.connection.send((client) => Promise.all(primariesOf(client).map(readFacts)));
}

async function readFacts(server: Redis): Promise<ServerFacts> {
  const lines = (await server.info()).matchAll(/^(\w+):(.*)$/gm);
  const asked = Date.now();
  const time = toMillis(await server.time());
  // Any time between the question and the answer agrees with ours.
  const skew = Math.min(Math.max(time, asked), Date.now()) - time;
  return {
    address: `${server.options.host}:${server.options.port}`,
    info: Object.fromEntries(Array.from(lines, ([, name = '', value]) => [name, value])),
    skew,
    isConfigurable: await allowsConfig(server),
  };
}

async function allowsConfig(server: Redis): Promise<boolean> {
  try {
    // Asked first, since a denied command would stand in the server's ACL log.
    if (!(await server.eval(`return redis.acl_check_cmd('config', 'set', 'appendonly', 'yes')`, 0))) return false;
    // Redis Enterprise has CONFIG for some settings, and not for this one.
    return ((await server.config('GET', 'maxmemory-policy')) as string[]).length > 0;
  } catch (error) {
    if (isRefused(error)) return false;
    throw error;
  }
}
