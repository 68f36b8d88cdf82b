import { randomBytes } from 'node:crypto';
import { createSingleton, defineSharedLimit, defineTask, defineWorkflow } from 'drovermq';
import { Hono } from 'hono';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { freePort, useRedis } from '../support/redis.js';
import { numbered, obedientTask, openFleet } from './fleet.js';
import { openServer } from './http.js';
import { workflowsOf } from './runs.js';

const redis = useRedis();
const obey = obedientTask('mail');

test('every operation works, has one audit entry if it is a change, and answers as the OpenAPI document says', async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const { call } = openServer(redis.options);
  const sharedLimit = defineSharedLimit({ name: 'acme/api', concurrency: 1 });
  const keyed = defineTask({ name: 'keyed', queue: 'mail', key: { of: () => 'k' }, sharedLimit, run() {} });
  const signals = { go: z.string() };
  const flow = defineWorkflow({ name: 'flow', queue: 'mail', signals, steps: (w) => [w.waitFor('go')] });
  const { publish, broken } = workflowsOf('function', 'upload');
  await work({ tasks: [obey, keyed, flow, publish], name: 'host-a', scheduler: false });
  const singleton = createSingleton({ ...redis.options, name: 'report', interval: '1h' }, async () => {});
  await singleton.start();
  onTestFinished(() => singleton.stop());
  await expect.poll(() => admin.singletons.list()).toMatchObject([{ state: 'resting' }]);
  await singleton.stop();

  const { body: document } = await call('GET /openapi.json');
  const untried = new Set(
    Object.entries<object>(document.paths).flatMap(([path, item]) => Object.keys(item).map((m) => `${m} ${path}`)),
  );
  let changes = 0;
  /** `{name=value}` in the path is a parameter. */
  async function api(line: string, body?: unknown) {
    const [method, target] = line.split(' ') as [string, string];
    const path = `/api/v1/${target.replace(/=[^}]*\}/g, '}').split('?')[0]}`;
    untried.delete(`${method.toLowerCase()} ${path}`);
    const filled = target.replace(/\{\w+=([^}]*)\}/g, (_, value) => encodeURIComponent(value));
    const answer = await call(`${method} ${filled}`, { body });
    if (method !== 'GET') expect((await admin.audit.list({ limit: 1000 })).items, line).toHaveLength(++changes);
    const described = document.paths[path][method.toLowerCase()].responses[answer.status];
    expect(described, `${line}: ${JSON.stringify(answer.body)}`).toBeDefined();
    const schema = described.content?.['application/json']?.schema;
    if (schema) {
      const whole = JSON.stringify({ ...schema, $defs: document.components.schemas });
      // Parsing as a closed object also catches a field that the document leaves out.
      const closed = whole.replaceAll('"properties":{', '"additionalProperties":false,"properties":{');
      z.fromJSONSchema(JSON.parse(closed.replaceAll('#/components/schemas/', '#/$defs/'))).parse(answer.body);
    }
    return answer.body;
  }

  expect(await api('GET me')).toEqual({ namespace: redis.namespace, role: 'admin' });
  const { id } = await api('POST tasks', { task: 'obey', input: { n: 1 }, in: '1h', priority: 3, meta: { by: 'me' } });
  expect(await api(`GET tasks/{id=${id}}`)).toMatchObject({ state: 'scheduled', priority: 3, meta: { by: 'me' } });
  await api(`POST tasks/{id=${id}}/run-now`);
  expect(await api(`GET tasks/{id=${id}}/result`)).toEqual({ result: 'done' });
  expect(await api(`GET tasks/{id=${id}}/events`)).toContain('"result":"done"');
  expect((await api('GET tasks?state=completed,failed&input={"n":1}')).items).toMatchObject([{ id }]);
  await api(`DELETE tasks/{id=${id}}`);

  const { ids } = await api('POST tasks/batch', { task: 'obey', inputs: [{ fail: 'no' }, { fail: 'no' }] });
  await expect.poll(() => api('GET tasks/count?state=failed')).toEqual({ count: 2 });
  expect((await api(`GET tasks/{id=${ids[0]}}`)).history).toHaveLength(1);
  expect((await call(`GET tasks/${ids[0]}/result`)).body.error.code).toBe('TASK_FAILED');
  expect((await api('GET tasks/failures')).groups).toMatchObject([{ count: 2 }]);
  await api('POST queues/{queue=mail}/pause');
  await api(`GET tasks/{id=${ids[0]}}/input`);
  await api(`POST tasks/{id=${ids[0]}}/retry`);
  expect(await api('POST tasks/bulk', { action: 'retry', filter: {} })).toEqual({ matched: 1, changed: 1 });
  expect(await api(`POST tasks/{id=${ids[0]}}/cancel`)).toEqual({ outcome: 'cancelled' });
  expect(await api('POST queues/{queue=mail}/drain')).toEqual({ deleted: 1 });
  await api('POST queues/{queue=mail}/resume');

  const run = await producer.enqueue(flow);
  await api(`POST tasks/{id=${run}}/signals`, { name: 'go', value: 'now' });
  await producer.result(run);
  expect((await api(`GET tasks/{id=${run}}`)).trace).not.toEqual([]);
  expect(await api('GET queues/{queue=mail}/workflows/{name=flow}')).toMatchObject({ name: 'flow' });

  const post = await producer.enqueue(publish);
  await expect.poll(async () => (await api(`GET tasks/{id=${post}}`)).waitingFor).toHaveLength(1);
  await api(`POST tasks/{id=${post}}/signals`, { name: 'approval', value: { by: 'ada' }, idempotencyKey: 'first' });
  await expect.poll(() => api(`GET tasks/{id=${post}}/timeline`)).toMatchObject({ failedAt: 'upload' });
  await expect.poll(async () => (await api('GET tasks/failures?queue=press')).groups).toHaveLength(1);
  broken.clear();
  await api(`POST tasks/{id=${post}}/retry-step`);
  await producer.result(post);
  expect((await api(`GET tasks/{id=${post}}/timeline`)).earlier).toHaveLength(1);
  expect(await api(`GET tasks/{id=${post}}/data?step=draft`)).toEqual({ data: 'draft 1' });

  await api('POST queues', { name: 'team/post', rateLimit: { max: 5, per: '1s' } });
  expect(await api('PATCH queues/{queue=team/post}', { concurrency: 2 })).toMatchObject({ concurrency: 2 });
  expect(await api('GET queues/{queue=team/post}')).toMatchObject({ overridden: ['concurrency', 'rateLimit'] });
  await api('DELETE queues/{queue=team/post}?force=true');
  expect((await api('GET queues')).items).toMatchObject([{ name: 'mail' }, { name: 'press' }]);

  await api('POST queues/{queue=mail}/key/pause?group=keyed&key=..');
  await api('PATCH queues/{queue=mail}/key?group=keyed&key=..', { concurrency: 9 });
  await api('POST queues/{queue=mail}/key/resume?group=keyed&key=..');
  expect(await api('GET queues/{queue=mail}/key?group=keyed&key=..')).toMatchObject({ concurrency: 9, paused: false });
  expect((await api('GET queues/{queue=mail}/keys')).items).toMatchObject([{ key: '..' }]);

  await api('POST queues/{queue=mail}/end-hold');
  await api('POST queues/{queue=mail}/key/end-hold?group=keyed&key=..');
  for (const action of ['resume', 'pause', 'end-hold']) await api(`POST shared-limits/{name=acme/api}/${action}`);
  expect(await api('PATCH shared-limits/{name=acme/api}', { concurrency: 9 })).toMatchObject({ concurrency: 9 });
  expect(await api('GET shared-limits/{name=acme/api}')).toMatchObject({ paused: true, overridden: ['concurrency'] });
  expect((await api('GET shared-limits')).items).toHaveLength(1);
  expect((await api('GET stats')).points).toHaveLength(61);

  await api('POST schedules', { task: 'obey', input: {}, name: 'a-b', cron: '0 0 1 1 *', timezone: 'Europe/Oslo' });
  for (const action of ['pause', 'run-now', 'resume']) await api(`POST schedules/{idOrName=a-b}/${action}`);
  expect(await api('GET schedules/{idOrName=a-b}?queue=mail')).toMatchObject({ timezone: 'Europe/Oslo' });
  expect((await api('GET schedules')).items).toHaveLength(1);
  await api('DELETE schedules/{idOrName=a-b}');

  await api('PATCH nodes/{idOrName=host-a}', { concurrency: 2 });
  expect((await api('GET nodes')).items).toMatchObject([{ concurrency: 2 }]);
  for (const action of ['resume', 'run-now']) await api(`POST singletons/{name=report}/${action}`);
  expect((await api('GET singletons')).items).toMatchObject([{ runRequested: true }]);
  await api('POST singletons/{name=report}/pause');
  expect((await api('GET singletons')).items).toContainEqual(expect.objectContaining({ paused: true }));
  await api('DELETE singletons/{name=report}');

  const blob = await api('POST blobs?filename=r.csv&metadata={"user":7}', 'a,b');
  expect(await api('GET blobs/{idOrFilename=r.csv}')).toMatchObject({ id: blob.id, size: 3 });
  expect(await api('GET blobs/{idOrFilename=r.csv}/content?metadata={"user":7}')).toBe('a,b');
  expect((await api('GET blobs')).items).toHaveLength(1);
  await api(`DELETE blobs/{id=${blob.id}}`);

  expect((await api('GET doctor')).items).toContainEqual(expect.objectContaining({ check: 'version', status: 'ok' }));
  expect(await api('GET tokens')).toEqual({ items: [] });
  const fanOut = await api('POST tasks/fan-out', { task: 'row', queue: 'rows', inputs: [1] });
  expect((await api('GET tasks?queue=rows&state=suspended')).items).toMatchObject([{ id: fanOut.id, fanOut: true }]);
  await api(`POST tasks/{id=${fanOut.id}}/cancel`);
  expect(await api(`GET tasks/{id=${fanOut.id}}`)).toMatchObject({ fanOut: { writing: false } });
  expect((await api(`GET tasks/{id=${fanOut.id}}/children`)).items).toMatchObject([{ index: 0, state: 'cancelled' }]);

  expect((await api('GET queues/{queue=press}')).nodes).toMatchObject([{ name: 'host-a' }]);
  await api('DELETE queues/{queue=press}?force=true');

  expect(await api('GET encryption')).toMatchObject({ encrypted: false, secrets: [] });
  await api('POST encryption/disable');
  expect(await api('POST upgrade')).toEqual({ from: 2, to: 2 });
  await api('GET audit');
  const unserved = await api('POST tasks', { task: 'stray', queue: 'unserved' });
  await api('GET queues/{queue=unserved}/explain');
  await api(`GET tasks/{id=${unserved.id}}/explain`);
  await api('POST tokens', { name: 'ci', role: 'viewer' });
  // That closed the server. The tests of access revoke a token.
  expect([...untried]).toEqual(['delete /api/v1/tokens/{name}']);
});

test('says what is wrong with a request, and writes nothing', async () => {
  const { call } = openServer({ ...redis.options, maxBodySize: 10_000 });
  const task = { task: 'obey', queue: 'mail' };
  for (const [line, body, status, message] of [
    ['POST tasks', '{"task":', 400, /not valid JSON/],
    ['POST tasks', { ...task, delay: 5 }, 400, /delay/],
    ['POST tasks', { ...task, in: '5' }, 400, /duration/],
    ['POST tasks', { ...task, in: 1, at: 1 }, 400, /not both/],
    ['POST tasks', { task: 'obey' }, 400, /which queue/],
    ['POST tasks', { ...task, input: 'x'.repeat(10_000) }, 413, /limit of 10000/],
    ['POST tasks', '{"task":"obey","queue":"mail","input":{"id":9007199254740993}}', 400, /9007199254740993.*quotes/],
    ['POST tasks/batch', { ...task, inputs: Array(1001).fill(0) }, 400, /inputs/],
    ['POST tasks/bulk', { action: 'delete' }, 400, /filter/],
    ['GET tasks?limit=5000', undefined, 400, /1 to 1000/],
    ['GET tasks?status=failed', undefined, 400, /status/],
    ['GET tasks?state=failed&state=expired', undefined, 400, /more than once/],
    ['GET tasks?input=n', undefined, 400, /JSON/],
    ['GET tasks/x/result?timeout=1h', undefined, 400, /minute/],
    ['GET tasks/nope:1', undefined, 404, /no task/],
    ['POST queues/nope/pause', undefined, 404, /no queue/],
    ['GET nothing', undefined, 404, /no route/],
  ] as const) {
    const answer = await call(line, { body });
    expect([line, answer.status, answer.body.error.message]).toEqual([line, status, expect.stringMatching(message)]);
  }
  expect((await call('POST tasks', { body: task, headers: { 'content-type': 'text/plain' } })).status).toBe(415);
  expect(await redis.keys()).toEqual([]);
});

test('shows data that JSON lacks', async () => {
  const { producer } = openFleet(redis.options);
  const id = await producer.enqueue(obey, { big: 5n, bytes: Buffer.from('hi'), set: new Set([NaN]) });
  const { body } = await openServer(redis.options).call(`GET tasks/${id}`);
  expect(body.input).toEqual({ big: '5', bytes: { base64: 'aGk=' }, set: ['NaN'] });
});

test('over a socket, streams a blob both ways and never serves it as a page', async () => {
  const { server } = openServer(redis.options);
  await server.start();
  const body = randomBytes(3_000_000);
  const url = `${server.url}/api/v1/blobs`;
  const filename = encodeURIComponent(`"år's"\r\n.html`);
  await fetch(`${url}?filename=${filename}`, { method: 'POST', body, headers: { 'content-type': 'text/html' } });
  const response = await fetch(`${url}/${filename}/content`);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    'content-type': 'application/octet-stream',
    'content-disposition': "attachment; filename*=UTF-8''%22%C3%A5r%27s%22%0D%0A.html",
    'x-content-type-options': 'nosniff',
  });
  expect(body.equals(Buffer.from(await response.arrayBuffer()))).toBe(true);

  await server.stop();
  await expect(fetch(`${server.url}/healthz`)).rejects.toThrow();
  await server.start();
  expect((await fetch(`${server.url}/readyz`)).status).toBe(200);
});

test('over a socket, an upload of unknown length that passes the limit gets its answer', async () => {
  const { server } = openServer(redis.options);
  await server.start();
  for (const [path, megabytes] of Object.entries({ tasks: 3, blobs: 70 })) {
    const response = await fetch(`${server.url}/api/v1/${path}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: ReadableStream.from(Array(megabytes).fill(Buffer.alloc(1024 * 1024, ' '))),
      duplex: 'half',
    });
    expect([response.status, await response.json()]).toMatchObject([413, { error: { code: 'TOO_LARGE' } }]);
  }
  expect(await redis.keys()).toEqual([expect.stringMatching(/:format$/)]);
});

test('mounts under a path, and serves the page under a strict policy', async () => {
  const app = new Hono().mount('/ops/drover', openServer(redis.options).server.fetch);
  const page = await app.request('/ops/drover/');
  expect(await page.text()).toContain('<html');
  expect(page.headers.get('content-security-policy')).toMatch(/default-src 'none'.*script-src 'self';/);
  expect(await (await app.request('/ops/drover/api/v1/queues')).json()).toMatchObject({ items: [] });
});

test('/metrics has the fleet as it is now, and says when Redis is away', async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const { call } = openServer(redis.options);
  await work({ tasks: [obey], concurrency: 3 });
  await producer.result(await producer.enqueue(obey, {}));
  await producer.enqueueMany('stray', numbered(4), { queue: 'post' });
  expect((await call('GET /metrics')).body.split('\n')).toEqual(
    expect.arrayContaining([
      'drover_queue_tasks{queue="post",state="waiting"} 4',
      'drover_queue_unserved{queue="post"} 1',
      'drover_queue_finished_total{queue="mail",outcome="completed"} 1',
      'drover_fleet_nodes{state="live"} 1',
      'drover_fleet_slots 3',
      'drover_fleet_redis_up 1',
    ]),
  );
  await admin.queues.delete('post', { force: true });
  expect((await call('GET /metrics')).body).not.toContain('"post"');

  const away = { redis: `redis://127.0.0.1:${await freePort()}`, logger: false, timeout: 50 } as const;
  const cutOff = openServer({ ...away, publicMetrics: true });
  expect((await cutOff.call('GET /metrics')).body).toContain('drover_fleet_redis_up 0');
  for (const [path, status] of Object.entries({ '/healthz': 200, '/readyz': 503, queues: 503 })) {
    expect((await cutOff.call(`GET ${path}`)).status).toBe(status);
  }
});
