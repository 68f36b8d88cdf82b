import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { DroverError, messageOf, pause, silentLogger } from '@drover/core';
import { Connection, toRedisTarget } from '@drover/redis';
import type { RedisServer } from '@drover/testing';

const FOLDER = '.drover';
const RECORD = join(FOLDER, 'redis.json');
/** Where programs look when they are told nothing. */
const USUAL_PORT = 6379;

/** What `drover dev` leaves for the other commands in its folder, and for its own successor if it is killed. */
interface DevRecord {
  url: string;
  pid: number;
  owner: number;
}

/** The URL of the Redis that a `drover dev` runs in this folder, if there is one. */
export function findDevRedis(): string | undefined {
  const record = readRecord();
  return record && isAlive(record.pid) && process.env.NODE_ENV !== 'production' ? record.url : undefined;
}

/** A private Redis on loopback, whose data stays in `.drover/redis`. Port 0 is any free one. */
export async function startDevRedis(port: number | undefined): Promise<RedisServer> {
  const directory = resolve(FOLDER, 'redis');
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(FOLDER, '.gitignore'), '*\n');
  await endPredecessor();

  const { startRedisServer } = await import('@drover/testing');
  const server = await startRedisServer({ directory, port: (port ?? USUAL_PORT) || undefined }).catch(
    (error: unknown) => {
      if (!messageOf(error).includes('Address already in use')) throw error;
      if (port === undefined) return startRedisServer({ directory });
      throw new DroverError(
        'INVALID_ARGUMENT',
        `Port ${port} is in use. Pass another --redis-port, or 0 for a free one.`,
      );
    },
  );
  writeFileSync(RECORD, JSON.stringify({ url: server.url, pid: server.pid, owner: process.pid } satisfies DevRecord));
  return {
    ...server,
    async stop() {
      await server.stop();
      rmSync(RECORD, { force: true });
    },
  };
}

/** Two servers on one append-only file would ruin it. */
async function endPredecessor(): Promise<void> {
  const record = readRecord();
  if (!record || !isAlive(record.pid) || !(await isStillThere(record))) return;
  if (isAlive(record.owner)) {
    const advice = `Stop it, or share its Redis with --redis ${record.url}.`;
    throw new DroverError('CONFLICT', `drover dev is running in this folder already (pid ${record.owner}). ${advice}`);
  }
  process.kill(record.pid, 'SIGTERM');
  while (await isStillThere(record)) await pause(50);
}

/** A pid may have passed to another program, so the server itself is asked. */
async function isStillThere({ url, pid }: DevRecord): Promise<boolean> {
  const connection = new Connection({ target: toRedisTarget(url), logger: silentLogger, timeout: 2000 });
  const info = await connection.send((client) => client.info('server')).catch(() => '');
  connection.close();
  return info.includes(`\nprocess_id:${pid}\r`);
}

function readRecord(): DevRecord | undefined {
  try {
    const record = JSON.parse(readFileSync(RECORD, 'utf8')) as DevRecord;
    return /^redis:\/\/127\.0\.0\.1:\d+$/.test(record.url) && record.pid > 0 ? record : undefined;
  } catch {
    return undefined;
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
