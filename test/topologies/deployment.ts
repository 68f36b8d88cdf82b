import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis, type RedisOptions } from 'ioredis';
import { freePort, startRedisServer } from '../../packages/testing/src/redis-server.js';

export type Server = Awaited<ReturnType<typeof startServer>>;

/** Resolves once `condition` holds. A condition that throws does not hold yet. */
export async function until(what: string, condition: () => unknown, limit = 60_000): Promise<void> {
  const deadline = performance.now() + limit;
  while (!(await (async () => condition())().catch(() => false))) {
    if (performance.now() > deadline) throw new Error(`Gave up waiting until ${what}.`);
    await sleep(25);
  }
}

export function inspector(port: number, options: RedisOptions = {}): Redis {
  const settings = {
    host: '127.0.0.1',
    port,
    protocol: 2,
    retryStrategy: () => 50,
    commandTimeout: 10_000,
    ...options,
  };
  return new Redis(settings as RedisOptions & { replyMapping?: 'legacy' }).on('error', () => {});
}

export async function infoOf(client: Redis, section: string): Promise<Record<string, string | undefined>> {
  const lines = (await client.info(section)).matchAll(/^(\w+):(.*)$/gm);
  return Object.fromEntries(Array.from(lines, ([, name = '', value]) => [name, value]));
}

/** A Redis with a folder and a port of its own, which can be killed and started again. */
export async function startServer(
  args: (port: number) => string[] = () => [],
  { inspect }: { inspect?: RedisOptions } = {},
) {
  const folder = mkdtempSync(join(tmpdir(), 'drover-redis-'));
  const port = await freePort();
  const launch = (more: string[]) =>
    startRedisServer({ port, args: ['--dir', folder, '--repl-diskless-sync-delay', '0', ...args(port), ...more] });
  let running = await launch([]);
  const client = inspector(port, inspect);
  return {
    port,
    url: running.url,
    /** For looking behind the product's back. */
    client,
    kill: () => running.stop('SIGKILL'),
    signal: (signal: NodeJS.Signals) => void process.kill(running.pid, signal),
    async restart(more: string[] = []) {
      running = await launch(more);
    },
    async close() {
      client.disconnect();
      await running.stop('SIGKILL');
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** Whether `primary` has this many replicas that confirm its writes. */
export async function isReplicated(primary: Server, replicas: number): Promise<boolean> {
  const info = await infoOf(primary.client, 'replication');
  const online = Object.values(info).filter((line) => /state=online,offset=[1-9]/.test(line ?? ''));
  return info.role === 'master' && online.length === replicas;
}
