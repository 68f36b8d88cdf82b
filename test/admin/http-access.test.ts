import { createServer } from 'drovermq/server';
import { expect, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { openFleet } from './fleet.js';
import { openServer } from './http.js';

const redis = useRedis();

test('once a token exists, every operation needs one, and each role gets only its own', async () => {
  const { admin } = openFleet(redis.options);
  const { call } = openServer(redis.options);
  expect((await call('GET queues')).status).toBe(200);
  const { token: viewer } = await admin.tokens.create({ name: 'viewer', role: 'viewer' });
  const { token: producer } = await admin.tokens.create({ name: 'producer', role: 'producer' });

  const { body: document } = await call('GET /openapi.json');
  const lines = Object.entries<object>(document.paths).flatMap(([path, item]) =>
    Object.keys(item).map(
      (method) => `${method.toUpperCase()} ${path.replace('/api/v1/', '').replace(/\{\w+\}/g, 'x')}`,
    ),
  );
  async function allowed(token?: string) {
    const answers = await Promise.all([...lines, 'GET /metrics'].map((line) => call(line, { token })));
    return [...lines, 'GET /metrics'].filter((_, index) => ![401, 403].includes(answers[index]!.status));
  }
  expect(await allowed()).toEqual([]);
  expect(await allowed(`${viewer.slice(0, 10)}${'0'.repeat(20)}${viewer.slice(30)}`)).toEqual([]);
  expect(await allowed(viewer)).toEqual([
    ...lines.filter((line) => line.startsWith('GET') && !['GET tokens', 'GET encryption'].includes(line)),
    'GET /metrics',
  ]);
  expect((await allowed(producer)).sort()).toEqual([
    'GET me',
    'GET tasks/x',
    'GET tasks/x/children',
    'GET tasks/x/data',
    'GET tasks/x/events',
    'GET tasks/x/result',
    'GET tasks/x/timeline',
    'POST blobs',
    'POST schedules',
    'POST tasks',
    'POST tasks/batch',
    'POST tasks/fan-out',
    'POST tasks/x/cancel',
    'POST tasks/x/signals',
  ]);
});

test('revoking the last token does not open the server', async () => {
  const { admin } = openFleet(redis.options);
  const { call } = openServer(redis.options);
  const { token } = await admin.tokens.create({ name: 'root', role: 'admin' });
  expect((await call('DELETE tokens/root', { token })).status).toBe(204);
  expect((await call('GET queues', { token })).status).toBe(401);
  expect((await call('GET queues')).headers.get('www-authenticate')).toBe('Bearer');
});

test('adminToken and requireToken hold with none in Redis', async () => {
  const adminToken = 'sixteen-letters!';
  const { call } = openServer({ ...redis.options, adminToken });
  expect((await call('GET me')).status).toBe(401);
  expect((await call('GET me', { token: adminToken })).body).toMatchObject({ role: 'admin' });
  expect((await openServer({ ...redis.options, requireToken: true }).call('GET me')).status).toBe(401);
  expect(() => createServer({ ...redis.options, adminToken: 'hunter2' })).toThrow(/^(?!.*hunter2).*16/);
});

test('any address but loopback is refused without a token, before it listens', async () => {
  const { server, call } = openServer({ ...redis.options, host: '0.0.0.0' });
  await expect(server.start()).rejects.toThrow(/without a token/);
  expect((await call('GET queues')).status).toBe(401);
});

test("another site's page cannot drive it", async () => {
  const { call } = openServer({ ...redis.options, allowedHosts: ['ops.example'] });
  const status = async (headers: Record<string, string>) =>
    (await call('POST tasks', { body: { task: 'x', queue: 'q' }, headers })).status;

  for (const headers of [
    { origin: 'https://other.example' },
    { origin: 'http://localhost:3000' },
    { origin: 'null' },
    { 'sec-fetch-site': 'same-site' },
    { host: 'other.example', origin: 'http://other.example' },
    { host: '127.0.0.1.other.example' },
  ] as Record<string, string>[]) {
    expect([headers, await status(headers)]).toEqual([headers, 403]);
  }
  expect(await redis.keys()).toEqual([]);
  expect(await status({ host: '[::1]:7420', origin: 'http://[::1]:7420', 'sec-fetch-site': 'same-origin' })).toBe(201);
  expect(await status({ host: 'ops.example', origin: 'https://ops.example' })).toBe(201);
  expect((await call('GET /', { headers: { 'sec-fetch-site': 'cross-site' } })).status).toBe(200);
});
