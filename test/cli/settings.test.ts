import { expect, test } from 'vitest';
import { openServer } from '../admin/http.js';
import { useRedis } from '../support/redis.js';
import { commandOn } from './command.js';

const redis = useRedis();
const evicting = useRedis(['--maxmemory', '100mb', '--maxmemory-policy', 'volatile-lru']);

test('retention takes a size, and only one of each kind of limit', async () => {
  const { drover, json, text } = commandOn(redis);
  const { keep } = await json('queue', 'create', 'mail', '--keep-completed', '1000,7d,1.5MiB');
  expect(keep.completed).toEqual({ count: 1000, age: 604_800_000, bytes: 1_572_864 });
  expect(await text('queue', 'show', 'mail')).toContain('within 1.5 MiB');
  expect(await drover('queue', 'set', 'mail', '--keep-failed', '10,000')).toMatchObject({ code: 2 });
});

test('the command and the server use a Redis that evicts only when allowed to', async () => {
  const { drover } = commandOn(evicting);
  expect((await drover('queue', 'create', 'mail')).stderr).toContain('noeviction');
  expect(await drover('queue', 'create', 'mail', '--allow-eviction')).toMatchObject({ code: 0 });
  expect((await openServer({ ...evicting.options, allowEviction: true }).call('GET queues')).status).toBe(200);
});
