import { execFile, spawn } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from '../../packages/testing/src/redis-server.js';

export type PostgresServer = Awaited<ReturnType<typeof startPostgres>>;

export const NO_POSTGRES = 'There is no Postgres server (apt install postgresql, brew install postgresql)';

const DEBIAN = '/usr/lib/postgresql';
const NOBODY = 65_534;
/** Postgres and PgBouncer refuse to run as root. */
const USER = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;

/** The server program on PATH, or else Debian's newest, which is not on it. */
export function findPostgres(): string | undefined {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [...(process.env.PATH ?? '').split(delimiter), ...versions.map((name) => join(DEBIAN, name, 'bin'))];
  return folders.map((folder) => join(folder, 'postgres')).find(existsSync);
}

/** A private Postgres on loopback, which can be killed and started again. */
export async function startPostgres(settings: Record<string, string> = {}) {
  const program = findPostgres();
  if (!program) throw new Error(`${NO_POSTGRES}.`);
  const folder = privateFolder('drover-postgres-');
  const init = ['-D', folder, '--no-sync', '--auth=trust', '--username=postgres', '--encoding=UTF8', '--locale=C'];
  await promisify(execFile)(join(dirname(program), 'initdb'), init, { ...USER, cwd: folder });

  const port = await freePort();
  const all = { port, listen_addresses: '127.0.0.1', unix_socket_directories: '', ...settings };
  const args = ['-D', folder, ...Object.entries(all).map(([name, value]) => `--${name}=${value}`)];
  const launch = () => launchServer(program, args, folder, /ready to accept connections/);
  let running = await launch();
  return {
    port,
    url: urlAt(port),
    kill: () => running.stop('SIGKILL'),
    async restart() {
      running = await launch();
    },
    async close() {
      await running.stop('SIGQUIT');
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** PgBouncer in transaction mode, in front of a Postgres that the test started. */
export async function startPgBouncer(program: string, postgresPort: number) {
  const folder = privateFolder('drover-pgbouncer-');
  const port = await freePort();
  const settings = `[databases]
postgres = host=127.0.0.1 port=${postgresPort} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
`;
  writeFileSync(join(folder, 'pgbouncer.ini'), settings);
  const running = await launchServer(program, ['pgbouncer.ini'], folder, /process up/);
  return {
    url: urlAt(port),
    async close() {
      await running.stop('SIGKILL');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export function urlAt(port: number): string {
  return `postgres://postgres@127.0.0.1:${port}/postgres`;
}

function privateFolder(prefix: string): string {
  const folder = mkdtempSync(join(tmpdir(), prefix));
  if (USER) chownSync(folder, USER.uid, USER.gid);
  return folder;
}

async function launchServer(program: string, args: string[], cwd: string, ready: RegExp) {
  const child = spawn(program, args, { ...USER, cwd, stdio: ['ignore', 'ignore', 'pipe'] });
  const endWithUs = () => child.kill('SIGQUIT');
  process.once('exit', endWithUs);
  // Postgres's own children share the pipe, so it closes when the last of them has gone.
  const closed = new Promise((resolve) => child.once('close', resolve)).then(() => process.off('exit', endWithUs));
  await new Promise<void>((resolve, reject) => {
    let output = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      output = output.slice(-2000) + text;
      if (ready.test(output)) resolve();
    });
    child.once('error', reject).once('close', () => reject(new Error(`${program} did not start: ${output}`)));
  });
  return {
    async stop(signal: NodeJS.Signals) {
      child.kill(signal);
      await closed;
    },
  };
}
