import { execFile } from 'node:child_process';
import { cpSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { ENTRIES, manifestOf } from '../repository/checkout.js';
import { useRedis } from '../support/redis.js';
import { INSTALL_TIMEOUT, MAIN_JOB, newApplication, npmInstall, run, tool } from './installation.js';
import { usersEnvironment, useScratch, useTarball } from './installation.js';

const { version, devDependencies } = manifestOf('.');
const NAMES = ENTRIES.map((entry) => entry.name);
const GREETINGS = ['Hello, Ada', 'Hello, Ada'];
const redis = useRedis();
const scratch = useScratch();
const tarball = useTarball();
const app = newApplication(join(scratch, 'app'));

const inApp = async (program: string, args: string[], cwd = app) =>
  (await run(cwd, program, args, { env: { REDIS_URL: redis.url } })).stdout;
const node = (...args: string[]) => inApp(process.execPath, args);
const outcomeOf = async (...args: string[]) => JSON.parse(await node(...args));

beforeAll(
  () =>
    npmInstall(
      app,
      tarball,
      `@types/node@${devDependencies['@types/node']}`,
      'typescript@5.9.3',
      'ioredis@5.11.1',
      '@vercel/nft@1.11.23',
    ),
  INSTALL_TIMEOUT,
);
beforeEach(() => redis.client.flushall());

describe('in Node', () => {
  test.each([
    ['by import', ['import.mjs']],
    ['by require', ['require.cjs']],
    ['by a require that takes no ES module', ['--no-experimental-require-module', 'require.cjs']],
    ['on the settings of an ioredis 5 client', ['lend.mjs']],
  ])('the main job runs %s', async (_, args) => {
    expect(await outcomeOf(...args)).toEqual(MAIN_JOB);
  });

  test.each(['module', 'commonjs'])('the command runs a TypeScript task in a project of type %s', async (type) => {
    const cwd = newApplication(join(app, type), { type });
    const drover = join(app, 'node_modules/.bin/drover');
    const worker = execFile(drover, ['worker', 'tasks.ts', '--redis', redis.url], { cwd, env: usersEnvironment() });
    const exited = new Promise((resolve) => worker.once('close', resolve));
    onTestFinished(() => void worker.kill('SIGKILL'));

    const enqueue = ['enqueue', 'greet', '{"name":"Ada"}', '--queue', 'greetings', '--wait'];
    expect(await inApp(drover, enqueue)).toContain('Hello, Ada');
    expect(await inApp(drover, ['--version'])).toBe(`${version}\n`);
    worker.kill('SIGTERM');
    expect(await exited).toBe(0);
  });

  test('the main job runs from the files that a tracer finds, whichever copy require takes', async () => {
    const deployed = join(scratch, 'traced');
    await node('trace.cjs', 'require.cjs', deployed);
    for (const flags of [[], ['--no-experimental-require-module']]) {
      expect(await outcomeOf(...flags, join(deployed, 'require.cjs'))).toEqual(MAIN_JOB);
    }
  });

  test('the outbox commands ask for pg, which is not installed with the package', async () => {
    const status = ['outbox', 'status', '--postgres', redis.url.replace('redis', 'postgres')];
    await expect(inApp(join(app, 'node_modules/.bin/drover'), status)).rejects.toThrow('npm install pg');
  });

  test('a pool that lacks a file names it', async () => {
    const program = join(app, 'node_modules/drovermq/dist/pool/src/child/main.js');
    renameSync(program, `${program}-away`);
    onTestFinished(() => renameSync(`${program}-away`, program));
    expect((await outcomeOf('pool.mjs'))[0]).toContain(`${program} is missing`);
  });

  test('a pool runs a task, here and from pushed code', async () => {
    expect(await outcomeOf('pool.mjs')).toEqual(GREETINGS);
  });

  test('every entry loads, and is the same module for import and require', async () => {
    const compare = `for (const name of process.argv.slice(1)) import(name).then((module) =>
      console.log(name, Object.entries(module).every(([key, value]) => require(name)[key] === value)))`;
    const lines = (await node('--input-type=commonjs', '-e', compare, ...NAMES)).trim().split('\n');
    expect(lines.sort()).toEqual(NAMES.map((entry) => `${entry} true`).sort());
  });

  test('drovermq/producer loads no worker, server or command code', async () => {
    await node('list-loaded.mjs', 'drovermq/producer', 'loaded.txt');
    const loaded = readFileSync(join(app, 'loaded.txt'), 'utf8').split('\n');
    const unwanted =
      /\/dist\/(worker|scheduler|pool|postgres|admin|server|dashboard|testing|cli)\/src\/|program\.embedded|\/node_modules\/(hono|zod|commander|pino|esbuild|tsx)\//;
    expect(loaded).toContainEqual(expect.stringContaining('/drovermq/dist/producer/'));
    expect(loaded.filter((url) => unwanted.test(url))).toEqual([]);
  });

  test('a missing dependency is blamed on the installation, and marks no stored schedule as damaged', async () => {
    await node('broken.mjs', 'register');
    const parser = join(app, 'node_modules/cron-parser');
    renameSync(parser, `${parser}-away`);
    onTestFinished(() => renameSync(`${parser}-away`, parser));

    const blamed = expect.stringMatching(/^Drover could not load cron-parser \(Cannot find module/);
    expect(await outcomeOf('broken.mjs')).toEqual({ enqueue: blamed, list: blamed, scheduler: blamed });
    const [record] = await redis.client.keys('drover:own:{default}:schedule:*');
    expect(await redis.client.hkeys(record!)).toSatisfy(
      (fields) => fields.includes('rules') && !fields.includes('error'),
    );
  });
});

test.for(['29.7.0', '30.5.2'])('it works in Jest %s with no settings', { timeout: INSTALL_TIMEOUT }, async (jest) => {
  const project = newApplication(join(app, `jest-${jest}`), {});
  renameSync(join(project, 'jest.cjs'), join(project, 'drover.test.js'));
  await npmInstall(project, `jest@${jest}`);
  const env = { REDIS_URL: redis.url, ENTRIES: NAMES.join(' '), MAIN_JOB: JSON.stringify(MAIN_JOB) };
  const { stdout, stderr } = await run(project, 'node_modules/.bin/jest', ['--json'], { env });
  expect(JSON.parse(stdout)).toMatchObject({ numPassedTests: NAMES.length + 4, numFailedTests: 0 });
  expect(stderr).not.toMatch(/did not exit|torn down/);
});

describe('its types check, and infer inputs and results', { timeout: INSTALL_TIMEOUT }, () => {
  const TYPESCRIPT_5 = join(app, 'node_modules/.bin/tsc');

  test.each([
    ['commonjs', TYPESCRIPT_5, 'commonjs', ['--module', 'commonjs']],
    ['node16, in CommonJS', TYPESCRIPT_5, 'commonjs', ['--module', 'node16']],
    ['node16, in an ES module', TYPESCRIPT_5, 'module', ['--module', 'node16', 'mixed-types.mts']],
    ['bundler', TYPESCRIPT_5, 'module', ['--module', 'esnext', '--moduleResolution', 'bundler']],
    ['nodenext, in CommonJS', tool('tsc'), 'commonjs', ['--module', 'nodenext']],
    ['nodenext, in an ES module', tool('tsc'), 'module', ['--module', 'nodenext', 'mixed-types.mts']],
  ])('under %s', async (name, tsc, type, args) => {
    const project = newApplication(join(app, name.replaceAll(/\W+/g, '-')), { type });
    cpSync(join(project, 'types.ts'), join(project, 'types.cts'));
    const entries = NAMES.map((entry, index) => `export * as entry${index} from '${entry}';`);
    writeFileSync(join(project, 'entries.ts'), entries.join('\n'));
    const settings = [
      '--noEmit',
      '--strict',
      '--skipDefaultLibCheck',
      '--target',
      'es2022',
      '--types',
      'node',
      '--listFiles',
    ];
    const { stdout } = await run(project, tsc, [...settings, ...args, 'types.ts', 'entries.ts'], { mayFail: true });

    expect(stdout).toContain('drovermq/dist/cjs/entries/src/index.d.ts');
    // Declarations are checked too, but those of our dependencies are not ours to mend.
    const isOurs = (line: string) => /error TS/.test(line) && !/^\.\.\/node_modules\/(?!drovermq\/dist)/.test(line);
    expect(stdout.split('\n').filter(isOurs)).toEqual([]);
  });
});

test('publint finds nothing', async () => {
  expect(await inApp(tool('publint'), ['run', tarball, '--strict'])).toContain('All good');
});

test('attw finds nothing', async () => {
  expect(await inApp(tool('attw'), [tarball])).toContain('No problems found');
});
