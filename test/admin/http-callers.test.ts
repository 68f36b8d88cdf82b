import type { Authorize, ServerOptions } from 'drovermq/server';
import { expect, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { openFleet } from './fleet.js';
import { openServer } from './http.js';

const redis = useRedis();
const open = (options: ServerOptions = {}) => openServer({ ...redis.options, requireToken: undefined, ...options });

async function listening(options?: ServerOptions) {
  const { server, call } = open(options);
  await server.start();
  const status = async (headers = {}) => (await fetch(`${server.url}/api/v1/queues`, { headers })).status;
  return { status, call };
}

test("only a direct request to the server's own port needs no token", async () => {
  const { status, call } = await listening();
  expect(await status()).toBe(200);
  expect(await call('GET queues')).toMatchObject({ status: 401, body: { error: { reason: 'no-tokens' } } });
  expect((await call('GET /metrics')).status).toBe(401);
  for (const name of ['forwarded', 'via', 'x-forwarded-for', 'x-forwarded-proto', 'x-real-ip', 'cf-connecting-ip']) {
    expect([name, await status({ [name]: '127.0.0.1' })]).toEqual([name, 401]);
  }
  expect(await status()).toBe(200);
  expect(await (await listening({ allowedHosts: ['ops.example'] })).status()).toBe(401);
});

test('requireToken: false lets the others in, until a token exists', async () => {
  const { status, call } = await listening({ requireToken: false, allowedHosts: ['ops.example'] });
  expect([await status({ via: '1.1 proxy' }), (await call('GET queues')).status]).toEqual([200, 200]);
  await openFleet(redis.options).admin.tokens.create({ name: 'first', role: 'viewer' });
  expect([await status(), (await call('GET queues')).status]).toEqual([401, 401]);
});

test('authorize names the caller, refuses, or leaves it to the tokens', async () => {
  let answer: () => unknown = () => undefined;
  const authorize = (async () => answer()) as Authorize;
  const { status, call } = await listening({ authorize });
  expect([await status(), (await call('GET me')).status]).toEqual([401, 401]);
  const { token } = await openFleet(redis.options).admin.tokens.create({ name: 'root', role: 'admin' });
  expect((await call('GET me', { token })).body).toMatchObject({ name: 'root' });

  answer = () => ({ role: 'viewer', name: 'ada' });
  expect((await call('GET me')).body).toEqual({ namespace: redis.namespace, role: 'viewer', name: 'ada' });
  expect((await call('POST queues', { body: { name: 'mail' } })).status).toBe(403);

  const malformed = [true, null, 'admin', { role: 'root', name: 'a' }, { role: 'admin', name: 'a', date: false }];
  for (answer of [() => Promise.reject(new Error('secret')), ...[false, ...malformed].map((value) => () => value)]) {
    const refusal = await call('GET me', { token });
    expect([refusal.status, JSON.stringify(refusal.body)]).toEqual([403, expect.not.stringContaining('secret')]);
  }
});
