import { createServer, connect, type AddressInfo } from 'node:net';
import { once } from 'node:events';
import { fromErrorRecord, toErrorRecord } from '@drover/core';
import { createPool, createSingleton, defineBatchTask, defineTask, defineWorkflow, RetryError } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { formatLogLine } from '../../packages/cli/src/terminal/logger.js';
import { reaches, useFleet } from '../support/fleet.js';
import { HOSTILE } from './fixtures/hostile.js';

const { redis, producer, worker } = useFleet();
const KINDS = Object.keys(HOSTILE);
const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

function raise(kind: string): never {
  throw HOSTILE[kind]!();
}

/** Sends one task for each hostile value, and expects each to fail with a reason. */
async function expectAllToFail(task: string, attempts?: number) {
  const client = producer();
  for (const id of await client.enqueueMany(task, KINDS, { queue: 'default' })) {
    const info = await reaches(client, id, 'failed');
    expect(info.error?.message, String(info.input)).toBeTruthy();
    if (attempts) expect(info.history, String(info.input)).toHaveLength(attempts);
  }
}

describe('a record', () => {
  test.each(KINDS)('of a %s is small, and can be restored', (kind) => {
    const record = toErrorRecord(HOSTILE[kind]!());
    expect(bytesOf(record)).toBeLessThan(48 * 1024);
    expect(fromErrorRecord(record).message).toBe(record.message);
  });

  test('keeps what can be read beside a getter that throws', () => {
    expect(toErrorRecord(HOSTILE['code getter']!())).toMatchObject({ name: 'Error', message: 'hostile' });
  });

  test('counts the inner errors that it leaves out, also after a round trip', () => {
    const record = toErrorRecord(new AggregateError(Array.from({ length: 50 }, (_, n) => new Error(`no ${n}`))));
    expect(record.errors).toHaveLength(20);
    expect(toErrorRecord(fromErrorRecord(record))).toMatchObject({ message: record.message, omittedErrors: 30 });
  });

  test("leaves out a validation error's data", () => {
    const error = Object.assign(new Error('invalid'), { errors: [{ path: 'password', value: 'hunter2' }] });
    expect(JSON.stringify(toErrorRecord(error))).not.toContain('hunter2');
  });
});

describe('whatever is thrown fails only its task', () => {
  test('in a handler, with a logger and listeners that read it', async () => {
    const lines: string[] = [];
    const task = defineTask({ name: 'hostile', attempts: 2, backoff: () => 0, run: raise });
    const running = await worker({ tasks: [task], logger: pino({}, { write: (line) => lines.push(line) }) });
    running.on('task:failed', ({ error }) => Promise.reject(error));
    running.on('task:started', () => raise('revoked proxy'));
    await expectAllToFail(task.name, 2);
    await expect.poll(() => lines.filter((line) => line.endsWith('"msg":"task failed"}\n'))).toHaveLength(KINDS.length);
  });

  test('in middleware, with a logger that always throws', async () => {
    const log = () => raise('symbol');
    await worker({
      tasks: [defineTask({ name: 'hostile', attempts: 1, run: () => {} })],
      middleware: [(ctx) => raise(ctx.input as string)],
      logger: { debug: log, info: log, warn: log, error: log },
    });
    await expectAllToFail('hostile');
  });

  test('in a batch', async () => {
    const run = ([item]: { input: string }[]) => raise(item!.input);
    await worker({ tasks: [defineBatchTask({ name: 'hostile', size: 1, attempts: 1, run })] });
    await expectAllToFail('hostile');
  });

  test('in a step, after which the earlier steps are undone', async () => {
    const undone: unknown[] = [];
    const flow = defineWorkflow({
      name: 'hostile',
      steps: (w) => [
        w.step('charge', () => {}, { undo: (ctx) => void undone.push(ctx.input) }),
        w.step('ship', (ctx) => raise(ctx.input as string), { attempts: 2, backoff: 0 }),
      ],
    });
    await worker({ tasks: [flow] });
    await expectAllToFail('hostile');
    expect(new Set(undone)).toEqual(new Set(KINDS));
  });

  test('in a pool, whose process lives on', async () => {
    const pool = createPool({ name: 'one', module: new URL('./fixtures/tasks.js', import.meta.url), size: 1 });
    await worker({ pools: [pool] });
    await expectAllToFail('hostile', 2);
    expect(pool.processes()).toMatchObject([{ id: 1 }]);
    const error = await pool.run('refused').catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(AggregateError);
    expect(error).toMatchObject({ errors: [{ message: 'no IPv6' }, { cause: { message: 'firewall' } }] });
  });

  test('in a singleton', async () => {
    const left = [...KINDS];
    const failed = vi.fn();
    const run = () => left.length > 0 && raise(left.pop()!);
    const singleton = createSingleton({ ...redis.options, name: 'hostile', interval: 0, backoff: 0 }, run);
    onTestFinished(() => singleton.stop());
    await singleton.on('run:failed', () => failed()).start();
    await expect.poll(() => failed.mock.calls.length).toBe(KINDS.length);
  });

  test.each(KINDS)('in the testing kit: %s', async (kind) => {
    const { state } = await runTask(defineTask({ name: 'hostile', attempts: 2, run: raise }), kind);
    expect(state).toBe('failed');
  });

  test('when it names a time that is none', async () => {
    const run = () => {
      throw Object.assign(new RetryError('later'), { after: 'soon' });
    };
    const task = defineTask({ name: 'vague', attempts: 2, backoff: 0, run });
    await worker({ tasks: [task] });
    const client = producer();
    expect(await reaches(client, await client.enqueue(task), 'failed')).toMatchObject({ attempts: 2 });
  });
});

test('a result that cannot be read fails only its task, also in a batch, and such a progress fails nothing', async () => {
  const unreadable = (kind: string) => ({
    get total() {
      return raise(kind);
    },
  });
  const result = defineTask({ name: 'result', run: unreadable });
  const progress = defineTask({
    name: 'progress',
    attempts: 1,
    run: (kind: string, ctx) => ctx.progress(unreadable(kind)),
  });
  const batch = defineBatchTask({
    name: 'batch',
    size: 2,
    attempts: 1,
    run: () => [HOSTILE['revoked proxy']!(), 'fine'],
  });
  await worker({ tasks: [result, progress, batch] });
  await expectAllToFail('result');
  const client = producer();
  for (const id of await client.enqueueMany(progress, Object.keys(HOSTILE))) {
    expect((await reaches(client, id, 'completed')).logs).toEqual([expect.stringContaining('was not stored')]);
  }
  const [bad, good] = await client.enqueueMany(batch, [1, 2]);
  await reaches(client, bad!, 'failed');
  expect(await client.result(good!)).toBe('fine');
});

test('a refused connection gives a reason, and its inner errors are stored, restored and logged', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  const addresses = ['127.0.0.1', '127.0.0.2'].map((address) => ({ address, family: 4 }));
  const run = () => once(connect({ host: 'db', port, lookup: (_, __, found) => found(null, addresses) }), 'connect');
  const task = defineTask({ name: 'query', attempts: 1, run });
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  await worker({ tasks: [task], logger: undefined });

  const client = producer();
  const id = await client.enqueue(task);
  const reason = `connect ECONNREFUSED 127.0.0.1:${port}`;
  const inner = [{ code: 'ECONNREFUSED', message: reason }, { name: 'Error' }];
  const expected = { name: 'AggregateError', message: expect.stringContaining(reason), errors: inner };
  expect(await reaches(client, id, 'failed')).toMatchObject({ error: expected, history: [{ error: expected }] });
  await expect(client.result(id)).rejects.toMatchObject({ message: expected.message, cause: { errors: inner } });
  await expect.poll(() => stderr.mock.calls.join()).toContain(reason);
});

test('a log line shows causes and inner errors', () => {
  const err = toErrorRecord(new Error('fetch failed', { cause: new AggregateError([new Error('no route')], 'all') }));
  expect(formatLogLine({ level: 'warn', time: '2026-01-01', err })).toContain(
    'fetch failed, caused by: all (no route)',
  );
});

test('the history keeps the cause of each attempt, and stays bounded in bytes', async () => {
  const fetching = defineTask({
    name: 'fetching',
    attempts: 3,
    backoff: 0,
    run(_: void, { attempt }) {
      if (attempt === 3) return;
      throw new Error('fetch failed', { cause: Object.assign(new Error(`cause ${attempt}`), { code: 'EPIPE' }) });
    },
  });
  const inner = Array.from({ length: 20 }, () => new Error('x'.repeat(2000)));
  const huge = defineTask({
    name: 'huge',
    attempts: 30,
    backoff: 0,
    run: () => Promise.reject(new AggregateError(inner)),
  });
  await worker({ tasks: [fetching, huge] });
  const client = producer();

  const { history } = await reaches(client, await client.enqueue(fetching), 'completed');
  expect(history.map(({ error }) => error.cause)).toMatchObject(
    [1, 2].map((n) => ({ message: `cause ${n}`, code: 'EPIPE', stack: expect.any(String) })),
  );
  const long = (await reaches(client, await client.enqueue(huge), 'failed')).history;
  expect(bytesOf(long)).toBeLessThan(260 * 1024);
  expect([long[0]?.attempt, long.at(-1)?.attempt]).toEqual([1, 30]);
});
