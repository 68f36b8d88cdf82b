import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineTask, PermanentError, RetryError } from '@drover/core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { command, createPool } from '../src/index.js';
import { begin, compiled, hold, newGate, record, TASKS } from './support.js';

const directory = mkdtempSync(join(tmpdir(), 'drover-pool-'));
afterAll(() => rmSync(directory, { recursive: true }));

describe.each([
  ['over IPC', compiled()],
  ['over stdio', command(['env'], { directory })],
])('pool.run %s', (_, launcher) => {
  const options = { name: 'run', module: TASKS, size: 1, launchers: [launcher] };
  const pool = createPool({ ...options, strategy: 'round-robin', logger: false });
  beforeAll(() => pool.start());
  afterAll(() => pool.stop());

  test('runs a task in another process, by name or by definition', async () => {
    const pid = await pool.run('pid');
    expect(pid).not.toBe(process.pid);
    expect(await pool.run(defineTask({ name: 'pid' }))).toBe(pid);
    expect(pool.processes()).toMatchObject([{ id: 1, pid, state: 'idle', running: 0, finished: 2 }]);
  });

  test('keeps the types of data, and any text', async () => {
    const data = {
      when: new Date(7),
      bytes: Buffer.from([0, 255]),
      map: new Map([[1n, new Set([NaN, -0])]]),
      text: '\n#drover {"type":"closed"}\n\u2028\ud800 é😀'.repeat(50_000),
    };
    expect(await pool.run('echo', data)).toStrictEqual(data);
    expect(await pool.run('echo')).toBeUndefined();
  });

  test('refuses data that cannot cross, and says where it is', async () => {
    await expect(pool.run('echo', { a: [() => {}] })).rejects.toThrow('input of task "echo".a[0] is a function');
  });

  test('keeps the message, stack, code and cause of an error', async () => {
    const error = await pool.run('fail').catch((error) => error);
    expect(error).toMatchObject({ name: 'TypeError', message: 'outer', code: 'E_OUTER', cause: { message: 'inner' } });
    expect(error.stack).toMatch(/failOnPurpose .*tasks\.m?js:\d+/);
    await expect(pool.run('fail', 'text')).rejects.toThrow('just text');
  });

  test('keeps the errors that steer retries', async () => {
    await expect(pool.run('fail', 'permanent')).rejects.toBeInstanceOf(PermanentError);
    const retry = await pool.run('fail', 'retry').catch((error) => error);
    expect(retry).toBeInstanceOf(RetryError);
    expect(retry.after).toBe(2000);
  });

  test('rejects ctx.producer, which needs a worker', async () => {
    await expect(pool.run('enqueue')).rejects.toThrow('ctx.producer needs Redis');
  });

  test('runs a batch task as a batch of one', async () => {
    expect(await pool.run('double', 4)).toBe(8);
  });

  test('says which tasks there are, and when a name is not enough', async () => {
    await expect(pool.run('missing')).rejects.toMatchObject({
      code: 'NOT_FOUND',
      message: expect.stringContaining('exports: pid, echo'),
    });
    await expect(pool.run('twin')).rejects.toThrow('in several queues');
    expect(await pool.run(defineTask({ name: 'twin', queue: 'b' }))).toBe('b');
    await expect(pool.run('pid', 1, { retries: 1 })).rejects.toThrow('Unknown option "retries"');
  });

  test('aborts the signal on cancellation and on timeout, and spares a process that obeys', async () => {
    const [{ pid }] = pool.processes();
    const reasons = [];
    const onLog = (line) => reasons.push(line);
    const controller = new AbortController();
    const { outcome } = await begin(pool, 'obey', null, { signal: controller.signal, onLog });
    controller.abort('enough');
    expect(await outcome).toMatchObject({ code: 'TASK_CANCELLED', cause: 'enough' });
    await expect(pool.run('obey', null, { timeout: 20, onLog })).rejects.toMatchObject({ code: 'TIMEOUT' });
    await expect(pool.run('obey', null, { signal: controller.signal })).rejects.toThrow('was cancelled');
    expect(reasons).toEqual(['TASK_CANCELLED', 'TIMEOUT']);
    expect(await pool.run('pid')).toBe(pid);
  });

  test('keeps what each task prints apart while one process runs several', async () => {
    const finished = record(pool, 'work:finished');
    const [a, b] = [hold(pool, { say: 'a' }), hold(pool, { say: 'b' })];
    await b.finish();
    await a.finish();
    expect(finished).toMatchObject([
      { work: { task: 'wait' }, stdout: 'b before\n', stderr: 'b after\n' },
      { work: { task: 'wait' }, stdout: 'a before\n', stderr: 'a after\n' },
    ]);
  });

  test('keeps only the end of a flood of output, and does not send it all', async () => {
    const [finished, printed] = [record(pool, 'work:finished'), record(pool, 'process:output')];
    await pool.run('flood', 100_000);
    expect(finished[0].stdout).toHaveLength(16 * 1024);
    expect(finished[0].stdout).toMatch(/line 99999\nline 100000\n$/);
    expect(printed.length).toBeLessThan(5000);
  });

  test('takes what is written straight to a file descriptor as output, whatever it looks like', async () => {
    const printed = record(pool, 'process:output');
    const text = '\n#drover {"type":"closed"}\n';
    const { gate, open } = newGate();
    const result = pool.run('write-raw', { text, gate });
    await expect.poll(() => printed).toMatchObject([{ text, stream: 'stdout', work: { task: 'write-raw' } }]);
    open();
    await result;
  });

  test('reports a task that has returned before it starts the next, which may never end', async () => {
    const outcomes = await Promise.allSettled([pool.run('echo', 1), pool.run('double', 1), pool.run('die', 'signal')]);
    expect(outcomes).toMatchObject([{ value: 1 }, { value: 2 }, { reason: { code: 'PROCESS_DIED' } }]);
    await pool.run('pid');
  });

  test.each([
    ['exit', { exitCode: 3, signal: null }, /exited with code 3\. The end of its stderr:[^]*last words$/],
    ['signal', { exitCode: null, signal: 'SIGKILL' }, /was killed by SIGKILL[^]*last words$/],
    ['uncaught', { exitCode: 1, signal: null }, /last words[^]*nobody caught this/],
  ])('fails the work of a process that dies (%s), and replaces the process', async (how, exit, message) => {
    const [died, pid] = [record(pool, 'process:died'), await pool.run('pid')];
    // An uncaught error spares the other work.
    const neighbours = how === 'uncaught' ? [] : [hold(pool).result];
    const errors = await Promise.all([...neighbours, pool.run('die', how)].map((run) => run.catch((e) => e)));
    for (const error of errors) {
      expect(error).toMatchObject({ code: 'PROCESS_DIED', message: expect.stringMatching(message), ...exit });
    }
    expect(await pool.run('pid')).not.toBe(pid);
    expect(died).toMatchObject([{ process: { pid }, ...exit }]);
  });
});
