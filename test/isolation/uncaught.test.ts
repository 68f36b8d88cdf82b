import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createPool, defineTask, type PoolOptions } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { begin, compiled, newGate, record } from '../../packages/pool/test/support.js';
import { commandOn, scratchFolder } from '../cli/command.js';
import { reaches, useFleet } from '../support/fleet.js';

const { redis, producer } = useFleet();
const { start } = commandOn(redis);
const TASKS = fileURLToPath(new URL('./fixtures/tasks.js', import.meta.url));

async function serve(args: string[], env = {}) {
  const command = start(args, env);
  await command.printed('worker started');
  return command;
}

describe('under the command', () => {
  test.each([
    [['worker', TASKS], undefined],
    [['dev', TASKS, '--no-watch', '--port', '0'], 'revoked proxy'],
  ])('%j logs an unhandled rejection, lets its other tasks finish, and exits 1', async (args, kind) => {
    const [client, folder, worker] = [producer(), scratchFolder(), await serve(args)];
    const neighbour = await client.enqueue(defineTask({ name: 'wait' }), join(folder.path, 'go'));
    await reaches(client, neighbour, 'running');
    await client.enqueue(defineTask({ name: 'stray' }), kind);
    await worker.printed('"stopping"');
    folder.write('go', '');

    expect(await worker.exited).toBe(1);
    expect(await client.get(neighbour)).toMatchObject({ state: 'completed', attempts: 1, history: [] });
    const { err } = worker.records().find(({ msg }) => msg === 'crashed');
    expect(err.message).toMatch(kind ? /revoked/i : 'Nobody awaits this.');
  });

  test('a module that listens for such errors itself keeps its worker', async () => {
    const [client, worker] = [producer(), await serve(['worker', TASKS], { OWN_LISTENER: 'uncaughtException' })];
    await client.enqueue(defineTask({ name: 'stray' }), undefined);
    await worker.printed('"crashed"');
    expect(await client.result(await client.enqueue(defineTask({ name: 'enter' }), 'ada'))).toBe('nobody');
    expect(await worker.kill('SIGTERM')).toBe(0);
  });

  test('a task whose callback throws does not stop workers for ever', async () => {
    const client = producer();
    const id = await client.enqueue(defineTask({ name: 'hang' }), undefined);
    const args = ['worker', TASKS, '--shutdown-timeout', '200ms', '--lease', '1s'];
    for (let workers = 0; workers < 3; workers++) expect(await start(args).exited).toBe(1);
    await serve(args);
    const { error, history } = await reaches(client, id, 'failed');
    expect(error?.code).toBe('PROCESS_DIED');
    expect(history[0]).toMatchObject({ type: 'orphaned', error: { cause: { message: 'The callback broke.' } } });
  });
});

describe("in a pool's process", () => {
  async function sharedProcess(options: Partial<PoolOptions> = {}) {
    const settings = { size: 1, strategy: 'round-robin' as const, launchers: [compiled()], logger: false as const };
    const pool = createPool({ name: 'one', module: TASKS, ...settings, ...options });
    onTestFinished(() => pool.stop({ timeout: 0 }));
    await pool.start();
    const { gate, open } = newGate();
    const { outcome: neighbour } = await begin(pool, 'wait', gate);
    const draining = () => expect.poll(() => pool.processes()[0]?.state).toBe('draining');
    return { pool, open, neighbour, draining, pid: pool.processes()[0]?.pid, deaths: record(pool, 'process:died') };
  }

  test('an unhandled rejection fails nothing, and the process is replaced once its work has ended', async () => {
    const { pool, open, neighbour, draining, pid, deaths } = await sharedProcess();
    expect(await pool.run('stray')).toBe(pid);
    await draining();
    open();
    expect(await neighbour).toBe(pid);
    expect(await pool.run('enter', 'ada')).toBe('nobody');
    expect(deaths).toMatchObject([{ exitCode: 1, error: { cause: { message: 'Nobody awaits this.' } } }]);
  });

  test("an exception in a task's callback fails that task alone", async () => {
    const { pool, open, neighbour, draining, pid } = await sharedProcess();
    const culprit = pool.run('hang').catch((error: unknown) => error);
    await draining();
    open();
    expect(await neighbour).toBe(pid);
    expect(await culprit).toMatchObject({ code: 'PROCESS_DIED', cause: { message: 'The callback broke.' } });
  });

  test("a death's error holds nothing that earlier tasks printed", async () => {
    const { pool, open, neighbour } = await sharedProcess();
    await pool.run('confide', 'hunter2');
    open();
    await neighbour;
    await expect(pool.run('exit')).rejects.toThrow(/exited with code 1\.$/);
  });

  test('a neighbour that outlasts shutdownTimeout is put back', async () => {
    const { pool, open, neighbour, pid } = await sharedProcess({ shutdownTimeout: 100 });
    await expect(pool.run('hang')).rejects.toMatchObject({ code: 'PROCESS_DIED' });
    open();
    expect(await neighbour).toSatisfy((other) => typeof other === 'number' && other !== pid);
  });
});
