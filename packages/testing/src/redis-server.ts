import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { DroverError, withoutSecrets } from '@drover/core';

export interface RedisServerOptions {
  /** A free one by default. */
  port?: number;
  /** Keep an append-only file here. Without it nothing is stored on disk. */
  directory?: string;
  /** More arguments for the server, which beat the others. */
  args?: readonly string[];
}

export interface RedisServer {
  readonly url: string;
  readonly port: number;
  readonly pid: number;
  /** Resolves when the process has ended, for whatever reason. */
  readonly exited: Promise<void>;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

const PORT_TRIES = 5;

/** `DROVER_REDIS_SERVER` if set, else the first `redis-server` or `valkey-server` on PATH. */
export function findRedisServer(): string | undefined {
  const { DROVER_REDIS_SERVER, PATH = '' } = process.env;
  const candidates = ['redis-server', 'valkey-server'].flatMap((name) =>
    PATH.split(delimiter).map((folder) => join(folder, name)),
  );
  return DROVER_REDIS_SERVER || candidates.find(isExecutable);
}

/** Starts a private Redis on loopback, and resolves once it accepts connections. */
export async function startRedisServer(options: RedisServerOptions = {}): Promise<RedisServer> {
  const program = findRedisServer();
  if (!program) {
    const advice =
      'Install one (apt install redis-server, brew install redis), or set DROVER_REDIS_SERVER to its path.';
    throw new DroverError('NOT_FOUND', `There is no redis-server or valkey-server on PATH. ${advice}`);
  }
  for (let tries = 1; ; tries++) {
    try {
      return await launch(program, options.port ?? (await freePort()), options);
    } catch (error) {
      // Another process can take a free port before the server binds it.
      const lostPort = error instanceof Error && error.message.includes('Address already in use');
      if (!lostPort || options.port !== undefined || tries === PORT_TRIES) throw error;
    }
  }
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

async function launch(
  program: string,
  port: number,
  { directory, args = [] }: RedisServerOptions,
): Promise<RedisServer> {
  const storage = directory
    ? ['--dir', directory, '--appendonly', 'yes', '--hash-max-listpack-value', '1024']
    : ['--dir', tmpdir(), '--dbfilename', `drover-${process.pid}-${port}.rdb`];
  const settings = ['--port', String(port), '--bind', '127.0.0.1', '--save', '', '--maxmemory-policy', 'noeviction'];
  // In its own process group, so that Ctrl-C reaches us first and workers can drain into it.
  const child = spawn(program, [...settings, ...storage, ...args], {
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
    env: withoutSecrets(process.env),
  });
  const killWithUs = () => child.kill();
  process.once('exit', killWithUs);
  const exited = new Promise<void>((resolve) => child.once('close', () => resolve())).finally(() =>
    process.off('exit', killWithUs),
  );
  await accepting(child, program);
  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    pid: child.pid ?? 0,
    exited,
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
  };
}

function accepting(child: ChildProcess, program: string): Promise<void> {
  return new Promise((resolve, reject) => {
    let output = '';
    const fail = (why: string) => reject(new DroverError('PROCESS_DIED', `${program} did not start: ${why}`));
    const read = (chunk: Buffer) => {
      output = (output + chunk.toString()).slice(-2000);
      if (/ready to accept connections/i.test(output)) resolve();
    };
    child.stdout?.on('data', read);
    child.stderr?.on('data', read);
    child.once('error', (error) => fail(error.message));
    child.once('close', () => fail(output.trim()));
  });
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
