import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT } from '../support/processes.js';
import { useRedis } from '../support/redis.js';
import { ENTRIES, manifestOf } from './checkout.js';

const { name, version, devDependencies } = manifestOf('.');
const redis = useRedis();
let scratch: string;
let app: string;
let tarball: string;

const tool = (program: string) => join(ROOT, 'node_modules/.bin', program);

/** Resolves with stdout. NODE_PATH, which pnpm's wrappers set, would let the package find what it did not declare. */
function run(program: string, args: string[], { cwd = app, mayFail = false } = {}) {
  const env = { ...process.env, NODE_PATH: '', REDIS_URL: redis.url };
  return new Promise<string>((resolve, reject) =>
    execFile(program, args, { cwd, env, maxBuffer: Infinity }, (error, stdout) =>
      error && !mayFail ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    ),
  );
}

const node = (...args: string[]) => run(process.execPath, args);

beforeAll(async () => {
  scratch = mkdtempSync(join(tmpdir(), 'drover-install-'));
  app = join(scratch, 'app');
  tarball = join(scratch, `${name}-${version}.tgz`);

  // Built in a copy that has only the root's dependencies, as it is when npm installs from git.
  const copy = join(scratch, 'checkout');
  cpSync(ROOT, copy, {
    recursive: true,
    filter: (path) => !/^(node_modules|dist|\.git|\.drover)$/.test(basename(path)),
  });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  await run('npm', ['pack', '--pack-destination', scratch], { cwd: copy });

  cpSync(new URL('fixtures/consumer', import.meta.url), app, { recursive: true });
  writeFileSync(join(app, 'package.json'), '{ "private": true, "type": "module" }');
  const types = `@types/node@${devDependencies['@types/node']}`;
  await run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', tarball, types]);
}, 600_000);

afterAll(() => rmSync(scratch, { recursive: true }));

test('it runs a task from ESM', async () => {
  expect(await node('import.mjs')).toBe('5\n');
});

test('it runs a task from require', async () => {
  expect(await node('require.cjs')).toBe('5\n');
});

test('it runs a TypeScript task through the command', async ({ onTestFinished }) => {
  const drover = join(app, 'node_modules/.bin/drover');
  const worker = execFile(drover, ['worker', 'tasks.ts', '--redis', redis.url], { cwd: app });
  const exited = new Promise((resolve) => worker.once('close', resolve));
  onTestFinished(() => void worker.kill('SIGKILL'));

  expect(await run(drover, ['enqueue', 'greet', '{"name":"Ada"}', '--queue', 'greetings', '--wait'])).toContain(
    'Hello, Ada',
  );
  worker.kill('SIGTERM');
  expect(await exited).toBe(0);
});

test('it runs a task in a pool', async () => {
  expect(await node('pool.mjs')).toBe('Hello, Ada\n');
});

test('it serves the built dashboard', async () => {
  expect(JSON.parse(await node('dashboard.mjs'))).toEqual({
    '': 200,
    'icon.svg': 200,
    'main.js': 200,
    'style.css': 200,
  });
});

test('every entry loads, and is the same module for import and require', async () => {
  const compare = `for (const name of process.argv.slice(1)) import(name).then((module) =>
    console.log(name, Object.entries(module).every(([key, value]) => require(name)[key] === value)))`;
  const names = ENTRIES.map((entry) => entry.name);
  const lines = (await node('--input-type=commonjs', '-e', compare, ...names)).trim().split('\n');
  expect(lines.sort()).toEqual(names.map((entry) => `${entry} true`).sort());
});

test('drovermq/producer loads no worker, server or command code', async () => {
  await node('list-loaded.mjs', 'drovermq/producer', 'loaded.txt');
  const loaded = readFileSync(join(app, 'loaded.txt'), 'utf8').split('\n');
  const unwanted =
    /\/dist\/(worker|scheduler|pool|admin|server|dashboard|testing|cli)\/src\/|\/node_modules\/(hono|zod|commander|pino|esbuild|tsx)\//;
  expect(loaded).toContainEqual(expect.stringContaining('/drovermq/dist/producer/'));
  expect(loaded.filter((url) => unwanted.test(url))).toEqual([]);
});

test('its types check, and infer inputs and results', async () => {
  writeFileSync(
    join(app, 'entries.ts'),
    ENTRIES.map((entry, index) => `export * as entry${index} from '${entry.name}';`).join('\n'),
  );
  const settings = ['--noEmit', '--strict', '--module', 'nodenext', '--types', 'node', '--listFiles'];
  const output = await run(tool('tsc'), [...settings, 'types.ts', 'entries.ts'], { mayFail: true });
  expect(output).toContain('drovermq/dist/entries/src/index.d.ts');
  // Declarations are checked too, but those of our dependencies are not ours to mend.
  const errors = output
    .split('\n')
    .filter((line) => /error TS/.test(line) && !/^node_modules\/(?!drovermq\/dist)/.test(line));
  expect(errors).toEqual([]);
});

test('publint finds nothing', async () => {
  expect(await run(tool('publint'), ['run', tarball, '--strict'])).toContain('All good');
});

test('its types resolve for Node and for bundlers', async () => {
  await expect(run(tool('attw'), [tarball, '--profile', 'esm-only'])).resolves.toContain('drovermq/producer');
});
