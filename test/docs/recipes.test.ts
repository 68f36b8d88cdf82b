import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BIN } from '../cli/command.js';
import { findProgram } from '../repository/programs.js';
import { useFleet } from '../support/fleet.js';
import { ROOT, startProcess } from '../support/processes.js';
import { freePort } from '../support/redis.js';
import { usePage } from './project.js';
import { openTerminal } from './terminal.js';

const { folder } = usePage('docs/recipes.md');
const fleet = useFleet();

interface Call {
  query: URLSearchParams;
  key: string;
  body: string;
}
interface Answer {
  status?: number;
  headers?: Record<string, string>;
  json?: unknown;
}
const NO_ANSWER = new Promise<never>(() => {});

/** Serves the API that a recipe calls. Returns the variables of a worker that is to use it. */
async function serveApi(routes: Record<string, (call: Call) => Answer | Promise<Answer>>) {
  async function answer(request: IncomingMessage, response: ServerResponse) {
    const { pathname, searchParams: query } = new URL(request.url!, 'http://api');
    const call = { query, key: String(request.headers['idempotency-key']), body: await text(request) };
    const { status = 200, headers, json = {} } = await routes[`${request.method} ${pathname}`]!(call);
    response.writeHead(status, headers).end(JSON.stringify(json));
  }
  const server = createServer((request, response) => void answer(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return {
    API_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    REDIS_URL: fleet.redis.url,
    DROVER_NAMESPACE: fleet.redis.namespace,
  };
}

async function startWorker(module: string, env: object, ...flags: string[]) {
  const worker = startProcess(BIN, ['worker', module, ...flags], { cwd: folder, env });
  await worker.printed('worker started');
  return worker;
}

test('a card is charged once, though its worker dies after the charge and the order is enqueued twice', async () => {
  const charges = new Map<string, { order: string }>();
  let requests = 0;
  const env = await serveApi({
    'POST /charges': ({ key, body }) => {
      if (!charges.has(key)) charges.set(key, { ...JSON.parse(body), charge: charges.size + 1 });
      return ++requests === 1 ? NO_ANSWER : { json: charges.get(key) };
    },
  });
  const producer = fleet.producer();
  const charge = async (order: string) =>
    producer.result(await producer.enqueue('charge', { order, cents: 500 }, { queue: 'default' }));

  const doomed = await startWorker('charge.ts', env, '--lease', '1s');
  const interrupted = charge('A');
  await expect.poll(() => charges.size).toBe(1);
  await doomed.kill();
  await startWorker('charge.ts', env, '--lease', '2s');

  expect(await interrupted).toMatchObject({ charge: 1 });
  expect(await charge('A')).toMatchObject({ charge: 1 });
  expect(await charge('B')).toMatchObject({ charge: 2 });
  expect([requests, charges.size]).toEqual([4, 2]);
});

describe.runIf(findProgram('curl'))('a rolling deploy', () => {
  /** A terminal in a folder where the script finds the command, which runs from the source. */
  function terminalFor(env: object) {
    const cwd = join(folder, fleet.redis.namespace);
    mkdirSync(join(cwd, 'node_modules/.bin'), { recursive: true });
    const command = `#!/bin/sh\nexec node --import "${ROOT}node_modules/tsx/dist/loader.mjs" "${BIN}" "$@"\n`;
    writeFileSync(join(cwd, 'node_modules/.bin/drover'), command, { mode: 0o755 });
    return openTerminal(cwd, { ...process.env, DROVER_METRICS_HOST: '127.0.0.1', ...env });
  }
  const replace = async (pid: number | undefined, module: string) =>
    `bash ../replace-worker.sh ${pid} ../${module} ${await freePort()}`;

  test('fails no task and repeats none, while both versions enqueue and an old worker is in mid-task', async () => {
    const sent: { order: string; to: string[] }[] = [];
    const env = await serveApi({
      'POST /invoices': async ({ body }) => {
        if (sent.push(JSON.parse(body)) === 1) await old.printed('"stopping"');
        return {};
      },
    });
    const producer = fleet.producer();
    const expected: typeof sent = [];
    const results: Promise<unknown>[] = [];
    // With one attempt, any error fails a task.
    async function enqueue(task: string) {
      const order = String(expected.length);
      expected.push({ order, to: ['ada'] });
      const input = { order, to: task === 'invoice' ? 'ada' : ['ada'] };
      const id = await producer.enqueue(task, input, { queue: 'default', attempts: 1 });
      results.push(producer.result(id));
    }

    const old = await startWorker('v1/tasks.ts', env);
    await enqueue('invoice');
    await enqueue('invoice-v2');
    await expect.poll(() => sent.length).toBe(1);
    const deploy = terminalFor(env).run(await replace(old.child.pid, 'v2/tasks.ts'));
    await expect
      .poll(() => Promise.all([enqueue('invoice'), enqueue('invoice-v2')]).then(() => old.child.exitCode), {
        interval: 100,
      })
      .toBe(0);
    await deploy;
    await enqueue('invoice');

    await Promise.all(results);
    expect(sent.toSorted((a, b) => Number(a.order) - Number(b.order))).toEqual(expected);
    expect(old.stdout).toMatch(/"stopping"[^]*"task finished"/);
  });

  test('keeps the old worker if the new one cannot start', async () => {
    const env = await serveApi({ 'POST /invoices': () => ({}) });
    const old = await startWorker('v1/tasks.ts', env);
    const terminal = terminalFor(env);
    await terminal.run(`${await replace(old.child.pid, 'missing.ts')} || echo 'It gave up'`);
    await terminal.shows('It gave up');

    const producer = fleet.producer();
    await producer.result(await producer.enqueue('invoice', { order: 'A', to: 'ada' }, { queue: 'default' }));
    expect(old.stdout).not.toContain('"stopping"');
  });
});

test('a long task goes on from its checkpoint after a crash, a deploy and an error', async () => {
  const contacts = Array.from({ length: 10 }, (_, index) => ({ id: index + 1 }));
  const troubles = new Map<number, Answer | Promise<Answer>>([
    [3, NO_ANSWER],
    [5, NO_ANSWER],
    [7, { status: 500 }],
  ]);
  /** The first id of each page that was written. */
  const written: number[] = [];
  const env = await serveApi({
    'GET /contacts': ({ query }) => ({ json: contacts.slice(Number(query.get('after'))).slice(0, 2) }),
    'PUT /copies': ({ body }) => {
      const [{ id }] = JSON.parse(body);
      const trouble = written.includes(id) ? undefined : troubles.get(id);
      written.push(id);
      return trouble ?? {};
    },
  });
  const producer = fleet.producer();
  // Two attempts are enough only if neither the crash nor the deploy uses one.
  const id = await producer.enqueue('copy-contacts', undefined, { queue: 'default', attempts: 2 });

  const crashing = await startWorker('copy-contacts.ts', env, '--lease', '1s');
  await expect.poll(() => written).toContain(3);
  await crashing.kill();

  const replaced = await startWorker('copy-contacts.ts', env, '--lease', '2s', '--shutdown-timeout', '1s');
  await expect.poll(() => written).toContain(5);
  expect(await replaced.kill('SIGTERM')).toBe(0);

  await startWorker('copy-contacts.ts', env);
  expect(await producer.result(id)).toEqual({ copied: 10 });
  expect(written).toEqual([1, 3, 3, 5, 5, 7, 7, 9]);
  expect((await producer.get(id))?.progress).toEqual({ copied: 10 });
});

describe('an API that allows 20 requests a second', () => {
  const ONE_ATTEMPT = { queue: 'geocoder', attempts: 1 };

  test('refuses none of a backlog on two workers', async () => {
    const arrivals: number[] = [];
    let refused = 0;
    const env = await serveApi({
      'GET /geocode': () => {
        const now = Date.now();
        if (arrivals.filter((time) => now - time < 1000).length < 20) return { json: arrivals.push(now) };
        refused++;
        return { status: 429, headers: { 'Retry-After': '1' } };
      },
    });
    await Promise.all([1, 2].map(() => startWorker('geocode.ts', env, '--concurrency', '50')));
    const producer = fleet.producer();
    const inputs = Array.from({ length: 45 }, (_, number) => ({ address: `${number} High Street` }));
    const ids = await producer.enqueueMany('geocode', inputs, ONE_ATTEMPT);

    await Promise.all(ids.map((id) => producer.result(id)));
    expect([arrivals.length, refused]).toEqual([45, 0]);
  });

  test('is left alone for as long as its 429 asks, which uses no attempt', async () => {
    const arrivals: number[] = [];
    const env = await serveApi({
      'GET /geocode': ({ query }) =>
        arrivals.push(Date.now()) === 1
          ? { status: 429, headers: { 'Retry-After': '1' } }
          : { json: query.get('address') },
    });
    await startWorker('geocode.ts', env);
    const producer = fleet.producer();
    const id = await producer.enqueue('geocode', { address: 'Fish & Chips' }, ONE_ATTEMPT);

    expect(await producer.result(id)).toBe('Fish & Chips');
    expect(arrivals[1]! - arrivals[0]!).toBeGreaterThanOrEqual(1000);
  });
});
