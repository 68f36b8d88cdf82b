import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { createProducer, createWorker, defineTask } from 'drovermq';
import { build, type BuildOptions } from 'esbuild';
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { ENTRIES, manifestOf } from '../repository/checkout.js';
import { reaches } from '../support/fleet.js';
import { useRedis } from '../support/redis.js';
import { INSTALL_TIMEOUT, MAIN_JOB, newApplication, npmInstall, run, useScratch, useTarball } from './installation.js';

/** What every ESM bundle that holds ioredis needs, BullMQ's too. */
const BANNER = "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);";
const SDK = '@opentelemetry/sdk-trace-node';
const redis = useRedis(['--user', 'outsider', 'on', '>outsider', '+info']);
const scratch = useScratch();
const tarball = useTarball();
const app = newApplication(join(scratch, 'app'));

beforeAll(() => npmInstall(app, tarball, `${SDK}@${manifestOf('test').devDependencies[SDK]}`), INSTALL_TIMEOUT);
beforeEach(() => redis.client.flushall());

async function bundle(options: BuildOptions) {
  const built = await build({
    absWorkingDir: app,
    bundle: true,
    platform: 'node',
    logLevel: 'silent',
    metafile: true,
    ...options,
  });
  expect(built.warnings).toEqual([]);
  return Object.keys(built.metafile!.inputs);
}

/** Runs a fixture as one file, in a folder with no node_modules. It must log nothing. */
async function runBundled(
  fixture: string,
  format: 'esm' | 'cjs',
  { minify = true, folder = join(scratch, 'bare'), external = [] as string[] } = {},
) {
  const outfile = join(folder, format === 'esm' ? 'bundle.mjs' : 'bundle.cjs');
  await bundle({
    entryPoints: [fixture],
    outfile,
    format,
    minify,
    external,
    banner: { js: format === 'esm' ? BANNER : '' },
  });
  cpSync(join(app, 'tasks.ts'), join(folder, 'tasks.ts'));
  const { stdout, stderr } = await run(folder, process.execPath, [outfile], { env: { REDIS_URL: redis.url } });
  expect(stderr).toBe('');
  return stdout && JSON.parse(stdout);
}

async function serve(task) {
  const worker = createWorker({ redis: redis.url, tasks: [task], lease: 400, logger: false });
  onTestFinished(() => worker.stop());
  await worker.start();
}

describe.each(['esm', 'cjs'] as const)('from one minified %s file', (format) => {
  test.each(['import.mjs', 'require.cjs'])('the main job of %s runs', async (fixture) => {
    expect(await runBundled(fixture, format)).toEqual(MAIN_JOB);
  });

  test('drovermq/producer does its part of the main job', async () => {
    await serve(defineTask({ name: 'sum', run: ({ x, y }) => ({ total: x + y, at: new Date(0) }) }));
    expect(await runBundled('producer.mjs', format)).toEqual(MAIN_JOB);
  });

  test('the scheduler, a singleton, the admin and batchedBackend work, and a refusal is known', async () => {
    expect(await runBundled('roles.mjs', format)).toEqual({
      scheduled: 'tick',
      fence: true,
      batched: 42,
      blob: 'content',
      refused: 'REDIS_ERROR',
    });
  });

  test('a worker keeps its lease through a blocking handler', async () => {
    const block = defineTask({ name: 'block', queue: 'blocking', run: () => 'rescued' });
    const producer = createProducer({ redis: redis.url, timeout: '30s' });
    onTestFinished(() => producer.close());
    const id = await producer.enqueue(block);
    const exited = runBundled('blocking.mjs', format);
    await reaches(producer, id, 'running');
    await serve(block);
    expect(await producer.result(id)).toBe('blocked');
    await exited;
  });

  test('the server serves its API and its dashboard', async () => {
    const paths = ['', 'api/v1/queues', 'icon.svg', 'main.js', 'style.css'];
    expect(await runBundled('dashboard.mjs', format)).toEqual(Object.fromEntries(paths.map((path) => [path, 200])));
  });

  test('an enqueue is traced', async () => {
    expect(await runBundled('traced.mjs', format)).toEqual(['send traced']);
  });

  test('a pool says that it needs files, and works as it advises', async () => {
    const refusal = expect.stringMatching(/^INCOMPATIBLE: A pool .* a bundle .*--external:drovermq/);
    expect(await runBundled('pool.mjs', format)).toEqual([refusal, refusal]);
    const installed = { folder: join(app, 'out'), external: ['drovermq'] };
    expect(await runBundled('pool.mjs', format, installed)).toEqual(['Hello, Ada', 'Hello, Ada']);
  });
});

test('no name in an unminified bundle clashes with its banner', async () => {
  expect(await runBundled('import.mjs', 'esm', { minify: false })).toEqual(MAIN_JOB);
});

test.each(ENTRIES.map(({ name }) => name))('%s brings a bundler to nothing that it does not need', async (entry) => {
  const inputs = await bundle({ stdin: { contents: `export * from '${entry}';`, resolveDir: app }, write: false });
  const unwanted = entry === 'drovermq/server' ? 'tsx|esbuild|commander' : 'tsx|esbuild|commander|hono|zod';
  expect(inputs).toContainEqual(expect.stringContaining('node_modules/drovermq/'));
  expect(inputs.filter((path) => new RegExp(`node_modules/(${unwanted})/`).test(path))).toEqual([]);
});
