import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { freePort, startRedisServer, useRedis } from '../support/redis.js';
import { commandOn, scratchFolder } from './command.js';

const redis = useRedis();
const { drover, text } = commandOn(redis);

test('--redis takes ioredis options as JSON, and does not repeat them when they are broken', async () => {
  await text(
    'enqueue',
    'send',
    '1',
    '-q',
    'mail',
    '--redis',
    JSON.stringify({ host: '127.0.0.1', port: redis.server.port }),
  );
  expect(await text('task', 'count')).toBe('1');
  const { code, stderr } = await drover('status', '--redis', '{"password":hunter2}');
  expect({ code, stderr }).toEqual({ code: 2, stderr: 'error: --redis starts like JSON, but is not valid JSON.\n' });
});

test('--cluster reaches a Redis Cluster through any of the nodes that are listed', async () => {
  const settings = {
    enabled: 'yes',
    port: await freePort(),
    'announce-ip': '127.0.0.1',
    'config-file': join(scratchFolder().path, 'nodes.conf'),
  };
  const server = await startRedisServer({
    args: Object.entries(settings).flatMap(([name, value]) => [`--cluster-${name}`, `${value}`]),
  });
  const client = new Redis(server.url);
  onTestFinished(() => (client.disconnect(), server.stop('SIGKILL')));
  await client.call('CLUSTER', 'ADDSLOTSRANGE', 0, 16_383);
  await expect.poll(() => client.cluster('INFO')).toContain('cluster_state:ok');

  const cluster = ['--cluster', '--redis', `redis://127.0.0.1:${await freePort()},${server.url}`];
  await text('queue', 'create', 'mail', '--shards', '4', ...cluster);
  await text(
    'enqueue',
    'send',
    '-q',
    'mail',
    '-f',
    scratchFolder().write('rows.jsonl', '1\n'.repeat(2500)),
    ...cluster,
  );
  expect(await text('task', 'count', ...cluster)).toBe('2500');
});
