import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { serve } from '@hono/node-server';
import { defineTask, DroverError, PermanentError, toEventStream, type WatchEvent } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createApp } from '../../examples/stream/app.js';
import { answer } from '../../examples/stream/tasks.js';
import { openServer } from '../admin/http.js';
import { commandOn } from '../cli/command.js';
import { CHROMIUM } from '../dashboard/chromium.js';
import { textOf, useStage } from '../dashboard/stage.js';
import { useFleet } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';
import { count, parseStream, puppet, states, values } from './watching.js';

const fleet = useFleet();
const { redis } = fleet;

const talk = defineTask({
  name: 'talk',
  run({ say, fail }: { say: unknown[]; fail?: boolean }, ctx) {
    for (const value of say) void ctx.emit(value);
    void ctx.progress(100);
    if (fail) throw Object.assign(new PermanentError('The password is hunter2.'), { code: 'E_SECRET' });
    return 'done';
  },
});

async function ended(say: unknown[], fail = false) {
  const producer = fleet.producer();
  await fleet.worker({ tasks: [talk] });
  const id = await producer.enqueue(talk, { say, fail });
  await producer.result(id).catch(() => {});
  return { producer, id };
}

const read = async (response: Response) => parseStream(await response.text());

describe('toEventStream', () => {
  test('sends any value as one message, and answers the last id with 204', async () => {
    const { producer, id } = await ended(['a\r\n\ndata: b\n\n', 2n ** 70n, new Date(0)]);
    const response = toEventStream(producer.watch(id, { after: null }));
    expect(response.headers.get('content-type')).toBe('text/event-stream');
    const { events, ids } = await read(response);
    expect(values(events)).toEqual(['a\r\n\ndata: b\n\n', '1180591620717411303424', '1970-01-01T00:00:00.000Z']);
    expect(ids).toEqual(events.map(({ cursor }) => cursor));
    expect(toEventStream(producer.watch(id, { after: ids.at(-1) })).status).toBe(204);
    const wrapped = (async function* () {
      yield* producer.watch(id, { after: ids.at(-1) });
    })();
    expect(await read(toEventStream(wrapped))).toMatchObject({ events: [], retry: 2 ** 31 - 1 });
  });

  test("sends only an error's name and code, unless told otherwise", async () => {
    const { producer, id } = await ended([], true);
    const errorOf = async (...args: Parameters<typeof toEventStream>) =>
      ((await read(toEventStream(...args))).events.at(-1) as { error: object }).error;
    expect(await errorOf(producer.watch(id))).toEqual({ name: 'PermanentError', code: 'E_SECRET' });
    expect(await errorOf(producer.watch(id), { errors: true })).toMatchObject({ message: 'The password is hunter2.' });
    expect(await read(toEventStream(producer.watch(producer.newId(talk))))).toEqual({
      events: [{ type: 'error', error: { name: 'DroverError', code: 'NOT_FOUND' } }],
      ids: [undefined],
      retry: 2 ** 31 - 1,
    });
    expect(() => toEventStream(producer.watch(id), { error: true } as never)).toThrow(/"error"/);
    expect(() => toEventStream(id as never)).toThrow(DroverError);
  });

  test('reads no further than its client, and ends the watch when that goes', async () => {
    const producer = fleet.producer();
    const watch = producer.watch(await producer.enqueue(talk, { say: [] }));
    const next = vi.spyOn(watch, 'next');
    const reader = toEventStream(watch).body!.getReader();
    await reader.read();
    await reader.read();
    await producer.get('any');
    expect(next).toHaveBeenCalledTimes(1);
    void reader.read();
    await expect.poll(() => next.mock.calls.length).toBe(2);
    await reader.cancel();
    expect(await next.mock.results[1]!.value).toMatchObject({ done: true });
  });
});

describe('GET /api/v1/tasks/{id}/events', () => {
  test('goes on from Last-Event-ID, and refuses as other routes do', async () => {
    const { id } = await ended(['a', 'b'], true);
    const { call } = openServer(redis.options);
    const from = (cursor: string, query = '') =>
      call(`GET tasks/${id}/events${query}`, { headers: { 'last-event-id': cursor } });
    const whole = await from('');
    const { events, ids } = parseStream(whole.body);
    expect(events).toMatchObject([{ value: 'a' }, { value: 'b' }, { progress: 100 }, { state: 'failed' }]);
    expect(whole.body).not.toContain('hunter2');
    expect((await from('', '?errors=true')).body).toContain('hunter2');
    expect(values(parseStream((await from(ids[0]!, '?after=0')).body).events)).toEqual(['b']);
    expect((await from(ids.at(-1)!)).status).toBe(204);
    expect(await from('junk')).toMatchObject({ status: 400, body: { error: { message: /^after/ } } });
    expect((await call('GET tasks/nothing/events')).status).toBe(404);
  });

  test('gives a caller who may not see data only states', async () => {
    const { call } = openServer({ ...redis.options, authorize: () => ({ role: 'viewer', name: 'ada', data: false }) });
    for (const fail of [false, true]) {
      const { body } = await call(`GET tasks/${(await ended(['hunter2'], fail)).id}/events?errors=true`);
      expect(parseStream(body).events).toMatchObject([{ state: fail ? 'failed' : 'completed' }]);
      expect(body).not.toMatch(/hunter2|done/);
    }
  });

  test.for(['listening', 'mounted'])('ends when a server that is %s stops, and asks the client back', async (how) => {
    const id = await fleet.producer().enqueue(talk, { say: [] });
    const { server } = openServer(redis.options);
    if (how === 'listening') await server.start();
    const request = new Request(`${server.url}/api/v1/tasks/${id}/events`);
    const reading = read(await (how === 'listening' ? fetch : server.fetch)(request));
    await server.stop();
    expect(await reading).toMatchObject({ events: [{ state: 'waiting' }], retry: 1000 });
  });

  test('ends once its caller is refused', async () => {
    const { task, started, finish } = puppet();
    await fleet.worker({ tasks: [task] });
    const [id, ctx] = [await fleet.producer().enqueue(task, undefined), await started];
    let isAllowed = true;
    const { server } = openServer({ ...redis.options, authorize: () => isAllowed && { role: 'viewer', name: 'ada' } });
    const reading = read(await server.fetch(new Request(`http://localhost/api/v1/tasks/${id}/events`)));
    isAllowed = false;
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 6000);
    onTestFinished(() => clock.mockRestore());
    await ctx.emit('secret');
    const { events } = await reading;
    finish(undefined);
    expect([states(events), values(events)]).toEqual([['running'], []]);
  });
});

describe('drover task watch', () => {
  const { drover } = commandOn(redis);

  test('prints output to stdout, where it stays text, and the rest to stderr', async () => {
    const { id } = await ended(['Hel', 'lo\u001b[2J', { n: 1n }, 'bye']);
    expect(await drover('task', 'watch', id)).toEqual({
      code: 0,
      stdout: 'Hello\\u001b[2J\n{"n":"1"}\nbye\n',
      stderr: 'progress: 100\ncompleted: "done"\n',
    });
  });

  test('prints events as lines of JSON from a cursor, and exits 1 for a failure', async () => {
    const { id } = await ended(['a', 'b'], true);
    async function lines(...flags: string[]) {
      const { code, stdout } = await drover('task', 'watch', id, '--json', ...flags);
      expect(code).toBe(1);
      return stdout
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line) as WatchEvent);
    }
    const all = await lines();
    expect(await lines('--after', all[0]!.cursor)).toEqual(all.slice(1));
    expect((await drover('task', 'watch', 'nothing')).code).toBe(3);
  });
});

test('runTask reports which attempt emitted what', async () => {
  const twice = defineTask({
    name: 'twice',
    run(_, ctx) {
      void ctx.emit(`try ${ctx.attempt}`);
      if (ctx.attempt === 1) throw new Error('Again.');
    },
  });
  expect(await runTask(twice)).toMatchObject({
    emitted: ['try 1', 'try 2'],
    output: [1, 2].map((attempt) => ({ type: 'output', value: `try ${attempt}`, attempt, run: attempt })),
  });
});

describe.skipIf(!CHROMIUM)('in Chromium', () => {
  const stage = useStage();

  test("the example's page shows every word once across a cut connection, and stops asking at the end", async () => {
    const { page, producer, startWorker } = await stage();
    const server = serve({
      fetch: createApp(producer).fetch,
      hostname: '127.0.0.1',
      port: 0,
      overrideGlobalObjects: false,
    });
    await once(server, 'listening');
    const proxy = await startProxy((server.address() as AddressInfo).port);
    onTestFinished(() => proxy.close().then(() => void server.close()));
    // The task stands still at its tenth word until the connection has been cut.
    const { started, finish, task: gate } = puppet();
    const gated = answer.implement(async (question, ctx) => {
      for (const word of count(10)) void ctx.emit(`${word} `);
      await gate.run!(undefined, ctx);
      return answer.run!(question, ctx);
    });
    await startWorker({ tasks: [gated] });
    const statuses: number[] = [];
    page.on('response', (response) => /answers\/./.test(response.url()) && statuses.push(response.status()));

    await page.goto(`http://127.0.0.1:${proxy.port}/`);
    await page.getByLabel('Question').fill('<b>Why</b> not?');
    await page.getByRole('button').click();
    await started;
    await textOf(page.getByRole('article')).toBe(count(10).join(' '));
    proxy.cut();
    finish(undefined);
    await textOf(page.getByRole('status')).toBe('completed');
    await textOf(page.getByRole('article')).toBe(`${count(10).join(' ')} You asked: <b>Why</b> not?`);
    await expect.poll(() => statuses).toEqual([200, 200, 204]);
  });

  test("the dashboard's task page follows live, under a path and through a retry", async () => {
    const { page, admin, producer, startWorker, openMounted, card } = await stage({ server: { requireToken: false } });
    const runs = [puppet(), puppet()] as const;
    const task = defineTask({ name: 'puppet', run: (_, ctx) => runs[calls++]!.task.run!(undefined, ctx) });
    let calls = 0;
    const id = await producer.enqueue(task, undefined);
    await openMounted(`tasks/${id}`);
    await textOf(page.locator('.heading .badge').first()).toBe('waiting');
    // From here on the page can learn nothing by loading the task again.
    await page.route(`**/tasks/${id}`, (route) => route.abort());
    await startWorker({ tasks: [task] });
    const ctx = await runs[0].started;
    for (const value of ['<i>Hel', 'lo', { n: 1 }]) void ctx.emit(value);
    void ctx.progress({ done: 7 });
    await textOf(card('Output')).toBe('Output <i>Hello {"n":1}');
    await textOf(card('Progress')).toContain('"done": 7');
    await textOf(page.locator('.heading .badge').first()).toBe('running');

    await page.unrouteAll();
    runs[0].fail(new PermanentError('No.'));
    await textOf(page.locator('.heading .badge').first()).toBe('failed');
    await admin.tasks.retry(id);
    void (await runs[1].started).emit('Again');
    await textOf(card('Output')).toBe('Output <i>Hello {"n":1} — Started again, attempt 1 — Again');
    runs[1].finish('done');
    await textOf(card('Result')).toContain('done');
  });
});
