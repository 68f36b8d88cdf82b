import { silentLogger } from '@drover/core';
import { Connection, toRedisTarget } from '@drover/redis';
import { createProducer, defineTask } from 'drovermq';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startProxy } from '../support/proxy.js';
import { useRedis } from '../support/redis.js';
import { clientsOf } from '../topologies/clients.js';
import { startCluster } from '../topologies/cluster.js';

const redis = useRedis();
const task = defineTask({ name: 'task' });

async function proxyTo(port: number) {
  const proxy = await startProxy(port);
  onTestFinished(() => proxy.close());
  return proxy;
}

describe('options beside a URL', () => {
  test.each([
    [
      { url: 'redis://ada:old@host:7000/2', password: 'new', db: undefined },
      { host: 'host', port: 7000, db: 2, username: 'ada', password: 'new' },
    ],
    [{ url: 'redis://host', tls: { rejectUnauthorized: false } }, { tls: { rejectUnauthorized: false } }],
    [{ url: 'rediss://host', tls: false }, { tls: {} }],
    [{ url: undefined, host: 'host' }, { host: 'host' }],
    [
      { url: undefined, db: 3 },
      { host: 'from-the-environment', db: 3 },
    ],
  ])('%j', (source, options) => {
    vi.stubEnv('REDIS_URL', 'redis://from-the-environment');
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(toRedisTarget(source as never).options).toMatchObject(options);
  });

  test.each([
    [{ url: 'redis://:secret@host', port: 7000 }, 'both url and port'],
    [{ url: 'https://:secret@host' }, 'redis.url must be a URL'],
    [{ url: '' }, 'redis.url must be a URL'],
    [{ url: 'redis://host', credentials: { password: 'secret' } }, 'redis.credentials must be a function'],
    [{ cluster: ['redis://host'], credentials: 'secret' }, 'redis.credentials must be a function'],
    [{ url: 'redis://host', keyPrefix: 'app:' }, 'keyPrefix'],
    [{ url: 'rediss://host', tls: { cert: 'secret', key: 'secret' } }, 'tls settings of redis cannot be used'],
    [{ options: { url: 'redis://:secret@host' }, sendCommand() {} }, 'or an ioredis client'],
  ])('%j is refused by name, without its secret', (source, cause) => {
    const create = () => createProducer({ redis: source as never });
    expect(create).toThrow(
      expect.objectContaining({ code: 'INVALID_ARGUMENT', message: expect.stringContaining(cause) }),
    );
    expect(create).not.toThrow('secret');
  });
});

test('a fault of ours is passed on as it is, at once, and is no outage', async () => {
  const connection = new Connection({ target: toRedisTarget(redis.url), logger: silentLogger, timeout: 3_600_000 });
  onTestFinished(() => connection.close());
  const fault = Object.assign(new Error("ENOENT: no such file or directory, open 'add.lua'"), { code: 'ENOENT' });
  await expect(connection.send(() => Promise.reject(fault))).rejects.toBe(fault);
  await expect(connection.send((client) => client.ping().then(() => JSON.parse('{')))).rejects.toThrow(SyntaxError);
  expect(connection.isDown).toBe(false);
});

test('a reply that is not of the protocol is a lost reply, and makes one task', async () => {
  const proxy = await proxyTo(redis.server.port);
  const clients = clientsOf(proxy.url);
  const producer = clients.producer();
  await producer.enqueue(task);
  const once = ['HTTP/1.1 502\r\n'];
  proxy.rewrite({ reply: (text) => once.pop() ?? text });
  await producer.enqueue(task);
  expect([once, await clients.admin().tasks.count({ queue: 'default' })]).toEqual([[], 2]);
});

test('during next build, a producer without a Redis can be made, and its calls are refused', async () => {
  vi.stubEnv('NODE_ENV', 'production').stubEnv('REDIS_URL', '');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(() => createProducer()).toThrow('set REDIS_URL');
  vi.stubEnv('NEXT_PHASE', 'phase-production-build');
  const producer = createProducer();
  onTestFinished(() => producer.close());
  await expect(producer.enqueue(task)).rejects.toThrow('set REDIS_URL');
});

describe('a connection that was dropped without a word while idle is replaced within the default timeout', () => {
  function skipAhead(millis: number) {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + millis });
    onTestFinished(() => void vi.useRealTimers());
  }

  test('and so is the one for notices', async () => {
    const proxy = await proxyTo(redis.server.port);
    const clients = clientsOf(proxy.url);
    const producer = clients.producer({ timeout: undefined });
    await producer.result(await producer.enqueue(task), { timeout: 1 }).catch(() => {});
    const subscribers = async () => String(await redis.client.client('LIST', 'TYPE', 'PUBSUB')).match(/^id=\d+/gm);
    await expect.poll(subscribers).toHaveLength(1);
    const before = await subscribers();

    proxy.forget();
    skipAhead(60_000);
    await producer.enqueue(task);
    expect(await clients.admin().tasks.count({ queue: 'default' })).toBe(2);
    // Its own ping would find out too, but no sooner than after five seconds of silence.
    const isReplaced = async () => (await subscribers())?.some((id) => !before!.includes(id));
    await expect.poll(isReplaced, { timeout: 4000 }).toBe(true);
    expect(clients.logged).toEqual([]);
  });

  test('also to one node of a cluster, while another is busy', async () => {
    const cluster = await startCluster({ primaries: 2, withReplicas: false });
    onTestFinished(() => cluster.close());
    const proxies = await Promise.all(cluster.servers.map(({ port }) => proxyTo(port)));
    const natMap = Object.fromEntries(
      cluster.servers.map(({ port }, index) => [
        `127.0.0.1:${port}`,
        { host: '127.0.0.1', port: proxies[index]!.port },
      ]),
    );
    // The namespace and the busy queue are on the first node, and the idle queue on the second.
    const [busy, idle] = ['b', 'a'];
    expect([await cluster.slotOf(busy), await cluster.slotOf(idle)]).toEqual([3300, 15_495]);
    const producer = clientsOf({ cluster: [proxies[0]!.url], options: { natMap } }, busy).producer({
      timeout: undefined,
    });
    await producer.enqueue('task', 1, { queue: idle });
    skipAhead(6000);
    await producer.enqueue('task', 1, { queue: busy });

    proxies[1]!.forget();
    vi.setSystemTime(Date.now() + 6000);
    await expect(producer.enqueue('task', 2, { queue: idle })).resolves.toBeTypeOf('string');
  });
});
