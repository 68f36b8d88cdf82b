import { createServer } from 'drovermq/server';
import { expect, onTestFinished, test } from 'vitest';
import { freePort, useRedis } from '../support/redis.js';

const redis = useRedis();

function serverWith(options = {}) {
  const server = createServer({ ...redis.options, port: 0, ...options });
  onTestFinished(() => server.stop());
  return {
    start: () => server.start(),
    ready: async () => (await server.fetch(new Request('http://localhost/readyz'))).status,
  };
}

test('a server does not start on a Redis that evicts, unless that is allowed', async () => {
  await redis.client.config('SET', 'maxmemory', '100mb', 'maxmemory-policy', 'volatile-lru');
  onTestFinished(async () => {
    await redis.client.config('SET', 'maxmemory', '0', 'maxmemory-policy', 'noeviction');
  });
  await expect(serverWith().start()).rejects.toMatchObject({ code: 'INCOMPATIBLE' });
  expect(await serverWith().ready()).toBe(503);

  const allowed = serverWith({ allowEviction: true });
  await allowed.start();
  expect(await allowed.ready()).toBe(200);
});

test('a server starts while Redis is away', async () => {
  const server = serverWith({ redis: `redis://127.0.0.1:${await freePort()}`, timeout: 50 });
  await server.start();
  expect(await server.ready()).toBe(503);
});
