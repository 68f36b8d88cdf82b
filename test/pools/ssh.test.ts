import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { command, ssh } from 'drovermq';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import {
  begin,
  compiled,
  isAlive,
  newPool,
  record,
  scratchDirectory,
  startPool,
} from '../../packages/pool/test/support.js';
import { startProxy } from '../support/proxy.js';
import { lacksSshd, startSshd } from './sshd.js';

const AWKWARD = `it's a "name" with $HOME; \`pwd\` \\ *`;
/** A module that needs nothing installed. */
const standalone = (result) =>
  `export const task = { kind: 'task', name: 'greet', queue: 'default', attempts: 1, run: () => ${result} };`;

function greeter() {
  const module = join(scratchDirectory(), 'greeter.mjs');
  writeFileSync(module, standalone("'hello'"));
  return module;
}

describe.skipIf(lacksSshd)('ssh', () => {
  let sshd;
  beforeAll(async () => void (sshd = await startSshd()));
  afterAll(() => sshd.stop());

  const box = ({ args = [], ...options } = {}) =>
    ssh('box', { node: process.execPath, directory: scratchDirectory(), args: [...args, ...sshd.args], ...options });

  async function throughProxy(options = {}) {
    const proxy = await startProxy(sshd.port);
    onTestFinished(() => proxy.close());
    const pool = await startPool({ launchers: [box({ args: ['-p', String(proxy.port)], ...options })] });
    return { proxy, pool };
  }

  test('pushes the module without the Redis client, and passes paths and values as text', async () => {
    const home = join(scratchDirectory(), AWKWARD);
    const [node, directory] = [join(home, 'my node'), join(home.replace('\\', ''), 'code')];
    mkdirSync(home);
    symlinkSync(process.execPath, node);
    const execArgv = [`--title=${AWKWARD}`];
    const pool = await startPool({ launchers: [box({ node, directory, cwd: home, env: { AWKWARD }, execArgv })] });

    const place = await pool.run('place', 'AWKWARD');
    expect(place).toMatchObject({ cwd: home, value: AWKWARD, flags: expect.arrayContaining(execArgv) });
    expect((await pool.run('place', 'SSH_CONNECTION')).value).toContain(`127.0.0.1 ${sshd.port}`);
    const [version, ...others] = readdirSync(directory);
    expect([others, readdirSync(join(directory, version))]).toEqual([[], ['main.mjs', 'module.mjs']]);
    const pushed = ['main.mjs', 'module.mjs'].map((name) => readFileSync(join(directory, version, name), 'utf8'));
    expect(pushed.join().match(/node_modules\/(ioredis|prom-client|bullmq)/)?.[0]).toBeUndefined();
  });

  test('shares a pool with local processes, and kills an endless loop on the other side', async () => {
    const pool = await startPool({ size: 2, killGrace: 10, launchers: [box(), compiled()] });
    expect(pool.processes().map(({ launcher }) => launcher)).toEqual(['ssh box', 'compiled']);
    const controller = new AbortController();
    const { progress: pid, outcome } = await begin(pool, 'spin', null, { signal: controller.signal });
    expect(pid).toBe(pool.processes()[0].pid);
    controller.abort();
    expect(await outcome).toMatchObject({ code: 'TASK_CANCELLED' });
    await expect.poll(() => isAlive(pid)).toBe(false);
  });

  test('starts more processes than sshd lets log in at once', async () => {
    const pool = await startPool({ size: 7, module: greeter(), launchers: [box()] });
    expect(pool.processes().map(({ state }) => state)).toEqual(Array(7).fill('idle'));
  });

  test('installs a tarball once for each version, and prunes old ones', async () => {
    const [source, directory] = [scratchDirectory(), scratchDirectory()];
    const installs = join(source, 'installs');
    const env = { PATH: process.env.PATH, INSTALLS: installs, npm_config_offline: 'true', npm_config_cache: source };
    mkdirSync(join(source, 'package'));
    const startVersion = async (version, size) => {
      const tarball = join(source, `app ${version}.tgz`);
      const scripts = { postinstall: `echo ${version} >> "$INSTALLS"` };
      writeFileSync(join(source, 'package/package.json'), JSON.stringify({ name: '@shop/app', version, scripts }));
      writeFileSync(join(source, 'package/my tasks.mjs'), standalone(`'${version}'`));
      if (!existsSync(tarball)) execFileSync('tar', ['czf', tarball, '-C', source, 'package']);
      const launcher = box({ push: { tarball }, module: 'my tasks.mjs', directory, env });
      return (await startPool({ size, launchers: [launcher] })).run('greet');
    };
    const stale = [`drover-${'0'.repeat(32)}`, 'not ours'];
    for (const name of stale) {
      mkdirSync(join(directory, name));
      utimesSync(join(directory, name), 0, 0);
    }

    expect(await startVersion('1.0.0', 2)).toBe('1.0.0');
    expect(await startVersion('1.0.0', 1)).toBe('1.0.0');
    expect(await startVersion('1.1.0', 1)).toBe('1.1.0');
    expect(readFileSync(installs, 'utf8')).toBe('1.0.0\n1.1.0\n');
    expect(stale.filter((name) => existsSync(join(directory, name)))).toEqual(['not ours']);
  });

  test('runs code that is there already', async () => {
    const cwd = scratchDirectory();
    writeFileSync(join(cwd, "bob's tasks.mjs"), standalone('import.meta.filename'));
    const pool = await startPool({ launchers: [box({ push: false, cwd, module: "bob's tasks.mjs" })] });
    expect(await pool.run('greet')).toBe(join(cwd, "bob's tasks.mjs"));
  });

  test('takes a dropped connection for a death, on both sides, and connects again', async () => {
    const { proxy, pool } = await throughProxy();
    const { progress: pid, outcome } = await begin(pool, 'spin');
    proxy.cut();
    expect(await outcome).toMatchObject({
      code: 'PROCESS_DIED',
      message: expect.stringContaining('lost its connection'),
    });
    await expect.poll(() => isAlive(pid)).toBe(false);
    expect(await pool.run('echo', 1)).toBe(1);
  });

  test('takes a silent connection for a death, on both sides, but not a busy process', async () => {
    const { proxy, pool } = await throughProxy({ silenceTimeout: '2s' });
    const died = record(pool, 'process:died');
    await pool.run('compute', 3000);
    const { progress: pid, outcome } = await begin(pool, 'spin');
    expect(died).toEqual([]);
    proxy.freeze();
    expect(await outcome).toMatchObject({
      code: 'PROCESS_DIED',
      message: expect.stringContaining('was silent for 2s'),
    });
    await expect.poll(() => isAlive(pid)).toBe(false);
  });

  test.each([
    [
      { args: ['-o', 'UserKnownHostsFile=/dev/null'] },
      /could not be reached: ssh exited with code 255[^]*Host key verification failed/,
    ],
    [{ node: '/no/such/node' }, /could not be reached[^]*\/no\/such\/node/],
    [{ directory: '/dev/null/code' }, /could not store its code: ENOTDIR/],
    [{ push: false, module: '/no/such/tasks.js' }, /tasks\.js could not be loaded: Cannot find module/],
  ])('says why it cannot launch, case %#', async (options, message) => {
    await expect(startPool({ module: greeter(), launchers: [box(options)] })).rejects.toThrow(message);
  });
});

describe('command', () => {
  test('is not confused by what a login script prints, or by a command that names node itself', async () => {
    const noisy = ['sh', '-c', 'printf "Welcome\\nno newline"; exec "$@"', 'sh', process.execPath];
    const pool = await startPool({ module: greeter(), launchers: [command(noisy, { directory: scratchDirectory() })] });
    expect(await pool.run('greet')).toBe('hello');
  });

  test('gives up on a command that never answers, and on the processes that wait to connect behind it', async () => {
    const launchers = [command(['sh', '-c', 'cat > /dev/null'])];
    const pool = newPool({ size: 6, module: greeter(), launchers, startTimeout: 200 });
    await expect(pool.start()).rejects.toMatchObject({ code: 'TIMEOUT' });
    expect(pool.processes()).toEqual([]);
  });

  test('says what is wrong with the program, the bundle or the tarball', async () => {
    const directory = scratchDirectory();
    const [module, tarball] = [join(directory, 'tasks.js'), join(directory, 'broken.tgz')];
    writeFileSync(module, "import './absent.js';");
    writeFileSync(tarball, 'not a tarball');
    const start = (words, options?, pool?) =>
      startPool({ launchers: [command(words, { directory, ...options })], module: greeter(), ...pool });
    await expect(start(['/no/such/program'])).rejects.toThrow(/could not be launched: .*ENOENT/);
    await expect(start(['env'], {}, { module })).rejects.toThrow(/could not be bundled[^]*absent\.js/);
    const env = { npm_config_offline: 'true', npm_config_cache: join(directory, 'cache') };
    await expect(start(['env'], { push: { tarball }, module: 'tasks.js', env })).rejects.toThrow('npm install failed');
    expect(readdirSync(directory).filter((name) => name.startsWith('drover-'))).toEqual([]);
  });
});
