import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAdmin } from 'drovermq';
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { watchProcess } from '../support/processes.js';
import { startProxy } from '../support/proxy.js';
import { freePort, useRedis } from '../support/redis.js';
import { copyClean, INSTALL_TIMEOUT, MAIN_JOB, npmInstall, run } from './installation.js';
import { usersEnvironment, useScratch, useTarball } from './installation.js';

interface Reports {
  order: (wish: object) => Promise<{ id: string }>;
  read: (id: string) => Promise<object>;
  cancel: (id: string) => Promise<object>;
}

const isWanted = Boolean(process.env.CI || process.env.DROVER_TEST_APPLICATIONS);
if (!isWanted) console.warn('The example applications take minutes to test. DROVER_TEST_APPLICATIONS=1 includes them.');

const fixture = (name: string) => new URL(`fixtures/${name}`, import.meta.url);

describe.runIf(isWanted)('the example', { timeout: INSTALL_TIMEOUT }, () => {
  const redis = useRedis();
  const scratch = useScratch();
  const tarball = useTarball();
  beforeEach(() => redis.client.flushall());

  function useExample(name: string) {
    const cwd = join(scratch, name);
    beforeAll(() => npmInstall(copyClean(`examples/${name}`, cwd), tarball), INSTALL_TIMEOUT);
    const start = (args: string[], env = {}) =>
      watchProcess(spawn(process.execPath, args, { cwd, env: usersEnvironment({ REDIS_URL: redis.url, ...env }) }));
    return { cwd, start, startWorker: () => start(['node_modules/.bin/drover', 'worker', 'tasks.ts']) };
  }

  function newAdmin() {
    const admin = createAdmin({ redis: redis.url, timeout: '30s' });
    onTestFinished(() => admin.close());
    return admin;
  }

  function overHttp(port: number): Reports {
    const ask = async (method: string, path: string, body?: object) => {
      const init = { method, body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
      return (await fetch(`http://127.0.0.1:${port}/reports${path}`, init)).json();
    };
    return {
      order: (wish) => ask('POST', '', wish),
      read: (id) => ask('GET', `/${id}`),
      cancel: (id) => ask('DELETE', `/${id}`),
    };
  }

  async function expectMainJob({ order, read, cancel }: Reports) {
    const reportOf = (team: string) => ({ text: `All is well in ${team}`, year: expect.any(Number) });
    expect(await read((await order({ team: 'ops' })).id)).toEqual(reportOf('ops'));
    expect(await read((await order({ team: 'sales', delay: '100ms' })).id)).toEqual(reportOf('sales'));
    expect(await cancel((await order({ team: 'legal', delay: '1h' })).id)).toEqual({ outcome: 'cancelled' });

    const { id: series } = await order({ team: 'support', cron: '* * * * * *' });
    const { producer } = newAdmin();
    const lastTask = async () => (await producer.get(series))?.series?.lastTaskId;
    await expect.poll(lastTask).toBeDefined();
    expect(await read((await lastTask())!)).toEqual(reportOf('support'));
    await cancel(series);
    expect((await newAdmin().schedules.list()).items).toEqual([]);
  }

  describe('for Next.js', () => {
    const { cwd, start, startWorker } = useExample('nextjs');
    const env = { NEXT_TELEMETRY_DISABLED: '1' };
    beforeAll(() => {
      mkdirSync(join(cwd, 'app/inside'));
      cpSync(fixture('next-route.mjs'), join(cwd, 'app/inside/route.js'));
      cpSync(fixture('main-job.cjs'), join(cwd, 'app/inside/main-job.cjs'));
    });

    test.each([
      ['by default', []],
      ['with webpack', ['--', '--webpack']],
    ])('builds %s, and does the main job', async (_, flags) => {
      const { stdout, stderr } = await run(cwd, 'npm', ['run', 'build', ...flags], { env });
      // webpack warns of an optional import of BullMQ's, in any application that has BullMQ.
      if (flags.length === 0) expect(stdout + stderr).not.toMatch(/warning/i);
      const port = await freePort();
      const server = start(['node_modules/.bin/next', 'start', '-H', '127.0.0.1', '-p', String(port)], env);
      startWorker();
      await server.printed('Ready');

      await expectMainJob(overHttp(port));
      const inside = await fetch(`http://127.0.0.1:${port}/inside`, { method: 'POST' });
      expect(await inside.json()).toEqual({ job: MAIN_JOB, fence: true, page: 200 });
      expect(server.stderr).toBe('');
    });
  });

  describe('for NestJS', () => {
    const { cwd, start } = useExample('nestjs');

    test('builds, does the main job, and lets a running task end as it shuts down', async () => {
      await run(cwd, 'npm', ['run', 'build']);
      const port = await freePort();
      const server = start(['dist/main.js'], { PORT: port });
      await server.printed('Listening');
      await expectMainJob(overHttp(port));

      const { id } = await overHttp(port).order({ team: 'the night shift' });
      await server.printed('Writing the report of the night shift');
      // Nest raises the signal again once its hooks are done.
      expect(await server.kill('SIGTERM')).toBe('SIGTERM');
      const admin = newAdmin();
      expect(await admin.producer.get(id)).toMatchObject({ state: 'completed', history: [] });
      expect(await admin.nodes.list()).toEqual([]);
      expect(server.stderr).toBe('');
    });

    test('passes its Jest tests, and leaves no handle open', async () => {
      const { stderr } = await run(cwd, 'npm', ['test'], { env: { REDIS_URL: redis.url, NO_COLOR: '1' } });
      expect(stderr).toMatch(/Tests: +2 passed, 2 total/);
      expect(stderr).not.toMatch(/did not exit|torn down/);
    });
  });

  describe('for Lambda', () => {
    const { cwd, startWorker } = useExample('lambda');

    /** The function, alone in a folder, behind a network of its own. */
    async function deploy(name: string) {
      const file = join(scratch, name, 'index.cjs');
      cpSync(join(cwd, 'dist/index.cjs'), file);
      const network = await startProxy(redis.server.port);
      onTestFinished(() => network.close());
      const env = usersEnvironment({ REDIS_URL: network.url, NODE_ENV: 'production' });
      const runtime = watchProcess(fork(fixture('invoke.mjs'), [file], { env, execArgv: [], silent: true }) as never);
      const { child } = runtime;
      async function invoke(event: object) {
        child.send(event, () => {});
        const end = await Promise.race([once(child, 'message'), runtime.exited]);
        return Array.isArray(end) ? end[0] : expect.unreachable(`The function ended with ${end}. ${runtime.stderr}`);
      }
      const reports: Reports = {
        order: (wish) => invoke({ action: 'order', ...wish }),
        read: (id) => invoke({ action: 'read', id }),
        cancel: (id) => invoke({ action: 'cancel', id }),
      };
      return { child, network, reports };
    }

    test('does the main job, also after a frozen minute in which its connections were cut', async () => {
      await run(cwd, 'npm', ['run', 'build']);
      startWorker();
      const [closed, forgotten] = [await deploy('closed'), await deploy('forgotten')];
      for (const { reports } of [closed, forgotten]) await expectMainJob(reports);

      for (const { child } of [closed, forgotten]) child.kill('SIGSTOP');
      closed.network.cut();
      forgotten.network.forget();
      await sleep(60_000);

      for (const { child, reports } of [closed, forgotten]) {
        const ordered = reports.order({ team: 'the morning shift' });
        child.kill('SIGCONT');
        expect(await ordered).toEqual({ id: expect.any(String) });
        await expectMainJob(reports);
      }
      const { tasks, producer } = newAdmin();
      const { items } = await tasks.list({ queue: 'default', state: 'completed' });
      const inputs = await Promise.all(items.map(async ({ id }) => JSON.stringify((await producer.get(id))?.input)));
      expect(inputs.filter((input) => input.includes('morning shift'))).toHaveLength(2);
    });
  });
});
