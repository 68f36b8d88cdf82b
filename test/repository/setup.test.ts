import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../support/processes.js';
import { findProgram } from './programs.js';

interface Machine {
  /** The versions of the servers on PATH, by program. */
  has?: Record<string, string>;
  /** The version that each installer gives. Without one it fails. */
  apt?: string;
  conda?: string;
}

/** Runs `ensure_redis` in a scratch checkout, with stand-ins for the installers, so that this machine stays as it is. */
function ensureRedis({ has = {}, apt, conda }: Machine) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'drover-setup-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  cpSync(join(ROOT, 'scripts/setup.sh'), join(root, 'scripts/setup.sh'));
  mkdirSync(join(root, 'bin'));
  for (const name of ['dirname', 'mkdir', 'cp']) symlinkSync(findProgram(name)!, join(root, 'bin', name));

  const write = (path: string, version = '') =>
    writeFileSync(join(root, path), `#!/bin/sh\necho "Redis server v=${version} bits=64"\n`, { mode: 0o755 });
  for (const [name, version] of Object.entries(has)) write(`bin/${name}`, version);
  write('bin/apt-get');
  write('bin/micromamba');
  if (apt) write('from-apt', apt);
  if (conda) write('from-conda', conda);

  const script = `set -euo pipefail
    source scripts/setup.sh
    can_be_root() { true; }
    apt_install() { cp from-apt "bin/$1"; }
    conda_install() { mkdir -p "$TOOLS/$1/bin" && cp from-conda "$TOOLS/$1/bin/$1"; }
    ensure_redis
    echo "\${DROVER_REDIS_SERVER#"$ROOT/"}"`;
  const options = { cwd: root, env: { PATH: join(root, 'bin') }, encoding: 'utf8' } as const;
  const { stdout, stderr, status } = spawnSync(findProgram('bash')!, ['--norc', '-c', script], options);
  return { chosen: stdout.trim(), said: stderr, status };
}

const FROM_CONDA = '.drover/tools/redis-server/bin/redis-server';

test.each<[string, Machine, string]>([
  ['the Redis on PATH', { has: { 'redis-server': '10.0.1' } }, 'bin/redis-server'],
  ['Valkey beside an old Redis', { has: { 'redis-server': '6.0.16', 'valkey-server': '8.1.0' } }, 'bin/valkey-server'],
  ["apt's, if there is none", { apt: '7.0.15', conda: '8.2.0' }, 'bin/redis-server'],
  ["conda's, if apt fails", { conda: '8.2.0' }, FROM_CONDA],
  ["conda's, if apt's is too old", { apt: '6.0.16', conda: '8.2.0' }, FROM_CONDA],
  ["conda's, and upgrade no old one", { has: { 'redis-server': '6.0.16' }, apt: '7.0.15', conda: '8.2.0' }, FROM_CONDA],
])('the scripts use %s', (_, machine, chosen) => {
  expect(ensureRedis(machine)).toMatchObject({ chosen, status: 0 });
});

test('the scripts say what to do when no Redis can be installed', () => {
  expect(ensureRedis({})).toMatchObject({ status: 1, said: expect.stringContaining('set DROVER_REDIS_SERVER') });
});
