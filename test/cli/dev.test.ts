import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT, startProcess } from '../support/processes.js';
import { BIN, commandOn, isAlive, LIBRARY, scratchFolder } from './command.js';

const env = { REDIS_URL: '', DROVER_PORT: '0', DROVER_REDIS_PORT: '0' };
const greeter = (greeting: string) =>
  `import { defineTask } from '${LIBRARY}'; export const greet = defineTask({ name: 'greet', run: () => '${greeting}' });`;

async function startDev(cwd: string, args: string[] = []) {
  const dev = startProcess(BIN, ['dev', ...args], { cwd, env });
  onTestFinished(() => dev.kill('SIGTERM').then(() => {}));
  await dev.printed('"ready"');
  const { pid, url } = JSON.parse(readFileSync(join(cwd, '.drover/redis.json'), 'utf8'));
  const { text } = commandOn({ url, namespace: 'drover' });
  return { dev, text, redisPid: pid as number, dashboard: dev.records().find(({ msg }) => msg === 'ready').dashboard };
}

async function run(cwd: string, ...args: string[]) {
  const command = startProcess(BIN, args, { cwd, env });
  return { code: await command.exited, stdout: command.stdout, stderr: command.stderr };
}

test('dev needs nothing else, is found by commands in its folder, reloads on a save and leaves nothing running', async () => {
  const folder = scratchFolder();
  const { dev, text, redisPid, dashboard } = await startDev(folder.path, [folder.write('tasks.ts', greeter('hello'))]);
  expect((await fetch(`${dashboard}/api/v1/queues`)).status).toBe(200);
  expect(await run(folder.path, 'enqueue', 'greet', '--wait')).toMatchObject({ code: 0, stdout: '"hello"\n' });

  folder.write('tasks.ts', greeter('hei'));
  await dev.printed('worker reloaded');
  expect(await text('enqueue', 'greet', '--no-input', '--wait')).toBe('"hei"');
  expect(await run(folder.path, 'dev')).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('running in this folder'),
  });

  expect(await dev.kill('SIGINT')).toBe(0);
  expect(isAlive(redisPid)).toBe(false);
});

test('dev gives its Redis to the clients that the module creates', async () => {
  const folder = scratchFolder();
  const module = `${greeter('hello')} export const setup = () => console.log(JSON.stringify({ msg: 'setup', url: process.env.REDIS_URL }));`;
  const { dev } = await startDev(folder.path, [folder.write('tasks.ts', module)]);
  const urlIn = (message: string) => dev.records().find(({ msg }) => msg === message).url;
  expect(urlIn('setup')).toBe(urlIn('private Redis started'));
});

test('after dev is killed, the next one ends the Redis that was left, and has its data', async () => {
  const { path } = scratchFolder();
  const first = await startDev(path);
  await first.text('enqueue', 'kept', '1', '--queue', 'mail');
  await first.dev.kill('SIGKILL');
  const second = await startDev(path);
  expect(second.redisPid).not.toBe(first.redisPid);
  expect(await second.text('task', 'count', '--task', 'kept')).toBe('1');
});

test('the tour shows every feature, exits 0 and leaves no process behind', async () => {
  const { path } = scratchFolder();
  // It looks for the command beside the library, which the tests' bundle does not have.
  const fromSource = { ...env, TSX_TSCONFIG_PATH: `${ROOT}tsconfig.json` };
  const tour = startProcess(`${ROOT}examples/tour/main.ts`, ['--once'], { cwd: path, env: fromSource });
  onTestFinished(() => tour.kill('SIGTERM').then(() => {}));
  await expect.poll(() => tour.stdout, { timeout: 100_000 }).toMatch(/Dashboard: http:\/\/127\.0\.0\.1:\d+/);
  const { pid, owner } = JSON.parse(readFileSync(join(path, '.drover/redis.json'), 'utf8'));
  expect(await tour.exited, tour.stdout + tour.stderr).toBe(0);
  for (const shown of ['20 + 22 = 42', '200 OK on attempt 3', 'TASK_CANCELLED', 'fence', 'undone']) {
    expect(tour.stdout).toContain(shown);
  }
  expect([pid, owner].filter(isAlive)).toEqual([]);
}, 120_000);
