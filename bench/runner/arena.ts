import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { startRedisServer } from '../../packages/testing/src/redis-server.js';
import type { Assignment, Outcome } from './protocol.js';
import { openSlowLink } from './slow-link.js';

export type Arena = Awaited<ReturnType<typeof openArena>>;

const RUN_LIMIT = 10 * 60_000;

/** A private Redis on which contenders take turns. `built` makes `drovermq` mean dist/ and not the source. */
export async function openArena(built: boolean) {
  const server = await startRedisServer();
  const redis = new Redis(server.url);
  const readSettings = async () => toMap((await redis.config('GET', '*')) as string[]);
  const defaults = await readSettings();
  const tsconfig = fileURLToPath(new URL(built ? 'tsconfig.built.json' : '../../tsconfig.json', import.meta.url));

  async function reset(): Promise<void> {
    await redis.flushall('SYNC');
    await redis.script('FLUSH');
    for (const [name, value] of await readSettings()) {
      if (value !== defaults.get(name)) await redis.config('SET', name, defaults.get(name) ?? '');
    }
  }

  return {
    redisVersion: await redis.info('server').then((info) => /^redis_version:(.*)$/m.exec(info)?.[1]),

    async run(assignment: Omit<Assignment, 'port'>, latency?: number): Promise<Outcome> {
      await reset();
      const link = latency === undefined ? undefined : await openSlowLink(server.port, latency);
      const child = fork(
        new URL('contender-process.ts', import.meta.url),
        [JSON.stringify({ ...assignment, port: (link ?? server).port })],
        {
          execArgv: ['--expose-gc', '--import', import.meta.resolve('tsx')],
          env: { ...process.env, TSX_TSCONFIG_PATH: tsconfig },
          // Whatever a contender prints must not mix with the report.
          stdio: ['ignore', 2, 2, 'ipc'],
          timeout: RUN_LIMIT,
        },
      );
      let outcome: Outcome | undefined;
      child.once('message', (message: Outcome) => (outcome = message));
      const [code, signal] = (await once(child, 'close')) as [number | null, string | null];
      link?.close();
      if (!outcome) throw new Error(`${assignment.contender} ended with ${signal ?? `exit code ${code}`}`);
      return outcome;
    },

    async close(): Promise<void> {
      redis.disconnect();
      await server.stop('SIGKILL');
    },
  };
}

function toMap(pairs: string[]): Map<string, string> {
  return new Map(pairs.flatMap((name, index) => (index % 2 === 0 ? [[name, pairs[index + 1] ?? '']] : [])));
}
