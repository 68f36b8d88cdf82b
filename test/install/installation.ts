import { execFile } from 'node:child_process';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { afterAll, beforeAll, expect, vi } from 'vitest';
import { manifestOf } from '../repository/checkout.js';
import { ROOT } from '../support/processes.js';

/** What fixtures/main-job.cjs returns. */
export const MAIN_JOB = { totals: [5, 7, 9], keepsDates: true, dequeued: 'cancelled' };
export const INSTALL_TIMEOUT = 600_000;

export const tool = (program: string) => join(ROOT, 'node_modules/.bin', program);

/** As a user's shell has it. NODE_PATH, which pnpm's wrappers set, would let the package find what it did not declare. */
export function usersEnvironment(more: object = {}) {
  const { NODE_ENV: _mode, NODE_PATH: _path, REDIS_URL: _url, TSX_TSCONFIG_PATH: _paths, ...env } = process.env;
  return { ...env, ...more };
}

/** Resolves with what the program printed, and rejects with that if it fails. */
export function run(cwd: string, program: string, args: string[], { env = {}, mayFail = false } = {}) {
  return new Promise<{ stdout: string; stderr: string }>((resolve, reject) =>
    execFile(program, args, { cwd, env: usersEnvironment(env), maxBuffer: Infinity }, (error, stdout, stderr) =>
      error && !mayFail ? reject(new Error(`${error.message}\n${stdout}`)) : resolve({ stdout, stderr }),
    ),
  );
}

export function npmInstall(folder: string, ...packages: string[]) {
  return run(folder, 'npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', ...packages]);
}

/** A folder for the calling file, with no node_modules in it or above it. */
export function useScratch() {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'drover-install-')));
  afterAll(() => rmSync(scratch, { recursive: true }), INSTALL_TIMEOUT);
  return scratch;
}

/** Copies a folder of the repository without what was installed or built in it. */
export function copyClean(from: string, to: string): string {
  const filter = (path: string) => !/^(node_modules|dist|\.next|\.git|\.drover)$/.test(basename(path));
  cpSync(join(ROOT, from), to, { recursive: true, filter });
  return to;
}

/** A git repository whose one commit is the working tree. */
export async function newClone(scratch: string): Promise<string> {
  const clone = copyClean('.', join(scratch, 'clone'));
  const settings = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const words of [['init'], ['add', '.'], ['commit', '-m', 'The working tree']]) {
    await run(clone, 'git', [...settings, ...words]);
  }
  return clone;
}

/** An application that holds the fixtures, and has nothing installed. */
export function newApplication(folder: string, manifest: object = { type: 'module' }): string {
  mkdirSync(folder, { recursive: true });
  copyClean('test/install/fixtures', folder);
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, ...manifest }));
  return folder;
}

/** Packs the working tree before the calling file's tests, unless another file of this run does. Returns the tarball's path. */
export function useTarball(): string {
  const { name, version } = manifestOf('.');
  const folder = join(process.env.DROVER_TEST_BUNDLE!, 'packed');
  const outcome = join(folder, 'outcome');
  beforeAll(async () => {
    const isFirst = mkdirSync(folder, { recursive: true }) !== undefined;
    if (isFirst) writeFileSync(outcome, await pack(folder).then(() => 'Packed', String));
    const read = () => readFileSync(outcome, 'utf8') || expect.unreachable();
    expect(await vi.waitFor(read, { timeout: INSTALL_TIMEOUT, interval: 250 })).toBe('Packed');
  }, INSTALL_TIMEOUT);
  return join(folder, `${name}-${version}.tgz`);
}

/** In a copy, since a build replaces dist/, which other tests may be using. */
async function pack(destination: string): Promise<void> {
  const copy = mkdtempSync(join(tmpdir(), 'drover-pack-'));
  try {
    symlinkSync(join(ROOT, 'node_modules'), join(copyClean('.', copy), 'node_modules'));
    await run(copy, 'npm', ['pack', '--pack-destination', destination]);
  } finally {
    rmSync(copy, { recursive: true });
  }
}
