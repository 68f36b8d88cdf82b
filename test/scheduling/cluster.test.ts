import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createSingleton, defineQueue, defineSchedule } from 'drovermq';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { freePort, startRedisServer } from '../support/redis.js';
import { fleetOn, recorder } from './fleet.js';

// One node that owns every slot still refuses a script that touches two.
test('schedules and singletons work on Redis Cluster, and outlive the list of queues', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'drover-cluster-'));
  const cluster = ['--cluster-enabled', 'yes', '--cluster-announce-ip', '127.0.0.1'];
  const server = await startRedisServer({ directory, args: [...cluster, '--cluster-port', `${await freePort()}`] });
  const client = new Redis(server.url);
  onTestFinished(async () => {
    client.disconnect();
    await server.stop('SIGKILL');
    rmSync(directory, { recursive: true });
  });
  await client.call('CLUSTER', 'ADDSLOTSRANGE', 0, 16_383);
  await expect.poll(() => client.cluster('INFO')).toContain('cluster_state:ok');

  const options = { redis: { cluster: [server.url] }, logger: false };
  const fleet = fleetOn({ options });
  const { task, inputs } = recorder({ queue: defineQueue({ name: 'wide', shards: 3 }) });
  const schedules = ['a', 'b', 'c', 'd'].map((name) => defineSchedule({ name, every: 100, task, input: name }));
  const worker = await fleet.worker({ tasks: [task], schedules });
  await expect.poll(() => new Set(inputs).size).toBe(4);

  const fences = [];
  const singleton = createSingleton({ ...options, name: '}odd{', interval: 5 }, async ({ touch, fence }) => {
    await touch();
    fences.push(fence);
  });
  onTestFinished(() => singleton.stop());
  await singleton.start();
  await expect.poll(() => fences.length).toBeGreaterThan(1);
  await singleton.stop();

  const scheduler = await fleet.scheduler({ lease: '2s' });
  await worker.stop();
  const store = fleet.store();
  const skipped = async () => (await store.list()).items.reduce((sum, item) => sum + item.skipped, 0);
  await expect.poll(() => scheduler.isLeader).toBe(true);
  await expect.poll(skipped).toBeGreaterThan(await skipped());
  await client.del('drover:fleet:{drover}:queues');
  await client.publish('drover:to:scheduler', '{"type":"schedule"}');
  await expect.poll(() => store.counts()).toMatchObject([{ queue: 'wide', total: 4 }]);
  expect(await fleet.producer().dequeue({ schedule: 'a', queue: 'wide' })).toBe('cancelled');
});
