import { freePort } from '../../packages/testing/src/redis-server.js';
import type { RedisOptions } from 'ioredis';
import { infoOf, isReplicated, startServer, until, type Server } from './deployment.js';

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

const SLOTS = 16_384;

interface ClusterOptions {
  primaries?: number;
  /** One for each primary. */
  withReplicas?: boolean;
  args?: (port: number) => string[];
  inspect?: RedisOptions;
}

/** A Redis Cluster on loopback whose primaries have equal ranges of slots. */
export async function startCluster({ primaries = 3, withReplicas = true, args, inspect }: ClusterOptions = {}) {
  const servers: Server[] = [];
  const ids = new Map<Server, string>();
  const cluster = (server: Server, ...words: (string | number)[]) => server.client.call('CLUSTER', ...words);
  const idOf = (server: Server) => ids.get(server) ?? '';

  for (let index = 0; index < primaries * (withReplicas ? 2 : 1); index++) {
    const bus = await freePort();
    // prettier-ignore
    const settings = [
      '--cluster-enabled', 'yes', '--cluster-port', String(bus), '--cluster-node-timeout', '2000',
      '--cluster-replica-validity-factor', '0', '--repl-ping-replica-period', '1', '--cluster-announce-ip', '127.0.0.1',
    ];
    const server = await startServer((port) => [...settings, ...(args?.(port) ?? [])], { inspect });
    ids.set(server, (await cluster(server, 'MYID')) as string);
    await cluster(server, 'SET-CONFIG-EPOCH', index + 1);
    const edge = (part: number) => Math.round((part * SLOTS) / primaries);
    if (index < primaries) await cluster(server, 'ADDSLOTSRANGE', edge(index), edge(index + 1) - 1);
    for (const other of servers) await cluster(other, 'MEET', '127.0.0.1', server.port, bus);
    servers.push(server);
  }
  for (const [index, replica] of servers.slice(primaries).entries()) {
    await until('a replica knows its primary', () => cluster(replica, 'REPLICATE', idOf(servers[index] as Server)));
  }

  /** Each range as [first, last, the primary's port, its replica's]. */
  async function rangesOf(server: Server) {
    const ranges = (await cluster(server, 'SLOTS')) as [number, number, ...[string, number][]][];
    return ranges
      .map(([first, last, ...nodes]) => [first, last, ...nodes.map(([, port]) => port)])
      .sort(([a = 0], [b = 0]) => a - b);
  }

  async function holdersOf(slot: number, asked = servers[0] as Server) {
    const range = (await rangesOf(asked)).find(([first = 0, last = 0]) => first <= slot && slot <= last) ?? [];
    return range.slice(2).map((port) => servers.find((server) => server.port === port)) as [Server, Server];
  }

  async function currentPrimaries(): Promise<Server[]> {
    const roles = await Promise.all(servers.map(({ client }) => infoOf(client, 'replication')));
    return servers.filter((_, index) => roles[index]?.role === 'master');
  }

  const settled = () =>
    until('the cluster has settled', async () => {
      const states = (await Promise.all(servers.map((server) => cluster(server, 'INFO')))) as string[];
      const views = await Promise.all(servers.map(rangesOf));
      const copies = await Promise.all((await currentPrimaries()).map((one) => isReplicated(one, +withReplicas)));
      return (
        states.every((state) => state.includes('cluster_state:ok')) &&
        new Set(views.map(String)).size === 1 &&
        views[0]?.every((range) => range.length === (withReplicas ? 4 : 3)) &&
        copies.length === primaries &&
        copies.every(Boolean)
      );
    });

  const promoted = (replica: Server) =>
    until('a replica has taken over', async () => (await infoOf(replica.client, 'replication')).role === 'master');

  await settled();
  return {
    redis: { cluster: servers.slice(0, primaries).map(({ url }) => url) },
    servers,
    primaries: currentPrimaries,
    holdersOf,
    settled,
    slotOf: async (key: string) => Number(await cluster(servers[0] as Server, 'KEYSLOT', key)),

    /** Replaces the primary of `slot` by its replica, and brings it back as a replica. */
    async failOver(slot: number, how: 'forced' | 'killed' | 'frozen', meanwhile?: () => Promise<unknown>) {
      const [primary, replica] = await holdersOf(slot);
      if (how === 'forced') await cluster(replica, 'FAILOVER');
      else if (how === 'killed') await primary.kill();
      else primary.signal('SIGSTOP');
      try {
        await promoted(replica);
        await meanwhile?.();
      } finally {
        if (how === 'killed') await primary.restart();
        if (how === 'frozen') primary.signal('SIGCONT');
      }
      await settled();
    },

    /** Moves a slot to another primary as `redis-cli --cluster reshard` does. Resolves with the keys moved. */
    async migrate(slot: number, midway?: () => Promise<unknown>): Promise<number> {
      const [from] = await holdersOf(slot);
      const others = (await currentPrimaries()).filter((server) => server !== from);
      const to = others[0] as Server;
      await cluster(to, 'SETSLOT', slot, 'IMPORTING', idOf(from));
      await cluster(from, 'SETSLOT', slot, 'MIGRATING', idOf(to));
      let moved = 0;
      for (let count = 5; ; count = 200) {
        const keys = (await cluster(from, 'GETKEYSINSLOT', slot, count)) as string[];
        if (keys.length === 0) break;
        await from.client.call('MIGRATE', '127.0.0.1', to.port, '', 0, 10_000, 'KEYS', ...keys);
        if (moved === 0) await midway?.();
        moved += keys.length;
      }
      for (const server of [to, from, ...others.slice(1)]) await cluster(server, 'SETSLOT', slot, 'NODE', idOf(to));
      await settled();
      return moved;
    },

    close: () => Promise.all(servers.map((server) => server.close())),
  };
}
