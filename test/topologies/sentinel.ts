import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { RedisOptions } from 'ioredis';
import { findRedisServer, freePort } from '../../packages/testing/src/redis-server.js';
import { infoOf, inspector, isReplicated, startServer, until, type Server } from './deployment.js';

export type Sentinels = Awaited<ReturnType<typeof startSentinels>>;

const NAME = 'tasks';
const REPLICAS = 2;

/** A primary with two replicas and three sentinels, on loopback. */
export async function startSentinels() {
  const args = () => ['--repl-ping-replica-period', '1'];
  const first = await startServer(args);
  const servers = [first];
  for (let count = 0; count < REPLICAS; count++) {
    const replica = await startServer(args);
    await replica.client.replicaof('127.0.0.1', first.port);
    servers.push(replica);
  }
  await until('the replicas are in step', () => isReplicated(first, REPLICAS));
  const sentinels = [
    await startSentinel(first.port),
    await startSentinel(first.port),
    await startSentinel(first.port),
  ] as const;
  const ask = (...words: string[]) => Promise.all(sentinels.map(({ client }) => client.call('SENTINEL', ...words)));

  /** The primary, if all sentinels name the same. */
  async function primary(): Promise<Server | undefined> {
    const ports = ((await ask('GET-MASTER-ADDR-BY-NAME', NAME)) as string[][]).map(([, port]) => Number(port));
    return servers.find((server) => ports.every((port) => port === server.port));
  }

  const settled = () =>
    until('the sentinels have settled', async () => {
      const current = await primary();
      const peers = [...(await ask('SENTINELS', NAME)), ...(await ask('REPLICAS', NAME))] as string[][][];
      // Valkey 9 goes on showing what a peer last said of the old primary.
      const isWell = (fields: string[]) =>
        /^(sentinel(,master_down)?|slave)$/.test(fields[fields.indexOf('flags') + 1] ?? '');
      return (
        peers.every((known) => known.filter(isWell).length === 2) && current && (await isReplicated(current, REPLICAS))
      );
    });

  await settled();
  return {
    redis: { sentinels: sentinels.map(({ port }) => ({ host: '127.0.0.1', port })), name: NAME },
    servers,
    sentinels,
    primaries: async () => [(await primary()) as Server],

    /** Replaces the primary, and brings it back as a replica. */
    async failOver(how: 'forced' | 'killed') {
      const old = (await primary()) as Server;
      if (how === 'killed') await old.kill();
      else await until('a sentinel starts a failover', () => sentinels[0].client.call('SENTINEL', 'FAILOVER', NAME));
      let successor: Server | undefined;
      await until('the sentinels name a new primary', async () => (successor = await primary()) && successor !== old);
      if (how === 'killed') await old.restart(['--replicaof', '127.0.0.1', String(successor?.port)]);
      await until(
        'the old primary is a replica',
        async () => (await infoOf(old.client, 'replication')).role === 'slave',
      );
      await settled();
    },

    close: () => Promise.all([...sentinels, ...servers].map((one) => one.close())),
  };
}

/** One sentinel, which knows the primary as `tasks`. `more` are further lines of its configuration. */
export async function startSentinel(primaryPort: number, more: string[] = [], inspect: RedisOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'drover-sentinel-'));
  const [port, file] = [await freePort(), join(folder, 'sentinel.conf')];
  const settings = [
    `port ${port}`,
    'bind 127.0.0.1',
    `sentinel monitor ${NAME} 127.0.0.1 ${primaryPort} 2`,
    `sentinel down-after-milliseconds ${NAME} 1500`,
    `sentinel failover-timeout ${NAME} 4000`,
    ...more,
  ];
  writeFileSync(file, settings.join('\n'));
  const child = spawn(findRedisServer() ?? 'redis-server', [file, '--sentinel'], { cwd: folder, stdio: 'ignore' });
  const exited = once(child, 'close');
  const kill = () => void child.kill('SIGKILL');
  process.once('exit', kill);
  const client = inspector(port, { enableReadyCheck: false, ...inspect });
  // Its own pace would make each failover take a quarter of a minute.
  await until('a sentinel answers', () => client.call('SENTINEL', 'DEBUG', 'INFO-PERIOD', 500, 'PUBLISH-PERIOD', 500));
  return {
    port,
    client,
    signal: (signal: NodeJS.Signals) => void child.kill(signal),
    async close() {
      client.disconnect();
      process.off('exit', kill);
      kill();
      await exited;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
