import type { Cluster, Redis } from 'ioredis';
import type { Engine } from '../engine.js';

export interface ServerFacts {
  address: string;
  /** The fields of `INFO`. */
  info: Record<string, string | undefined>;
  /** Milliseconds by which this machine's clock is surely ahead of the server's. Negative if it is behind. */
  skew: number;
}

const toMillis = ([seconds, micros]: (number | string)[]) => Number(seconds) * 1000 + Math.floor(Number(micros) / 1000);

export async function readTime(engine: Engine): Promise<number> {
  return toMillis(await engine.connection.send((client) => client.time()));
}

/** A replica answers PING, but refuses any script that may write. The key only routes the call. */
export async function pingPrimary({ connection, fleet }: Engine): Promise<void> {
  await connection.send((client) => client.eval('#!lua flags=allow-oom\nreturn 1', 1, fleet.own));
}

/** Of every primary. */
export function readServerFacts(engine: Engine): Promise<ServerFacts[]> {
  return engine.connection.send((client) =>
    Promise.all((client.isCluster ? (client as Cluster).nodes('master') : [client as Redis]).map(readFacts)),
  );
}

async function readFacts(server: Redis): Promise<ServerFacts> {
  const lines = (await server.info()).matchAll(/^(\w+):(.*)$/gm);
  const asked = Date.now();
  const time = toMillis(await server.time());
  return {
    address: `${server.options.host}:${server.options.port}`,
    info: Object.fromEntries(Array.from(lines, ([, name = '', value]) => [name, value])),
    // Any time between the question and the answer agrees with ours.
    skew: Math.min(Math.max(time, asked), Date.now()) - time,
  };
}
