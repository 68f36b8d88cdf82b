import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { createAdmin, createPool, defineTask, defineWorkflow } from 'drovermq';
import { expect, onTestFinished, test } from 'vitest';
import { compiled } from '../../packages/pool/test/support.js';
import { readFleetMetrics } from '../../packages/server/src/fleet-metrics.js';
import { scratchFolder } from '../cli/command.js';
import { reaches, useFleet } from '../support/fleet.js';

const { redis, producer, worker } = useFleet();

function operator() {
  const admin = createAdmin(redis.options);
  onTestFinished(() => admin.close());
  return {
    warnings: async () => (await admin.queues.get('default'))?.warnings,
    findings: async () => (await admin.doctor()).filter(({ check }) => check === 'queues'),
    metrics: async () => (await readFleetMetrics(admin)).metrics(),
  };
}

test.each([
  ['throws as it loads', 'BROKEN_BY', 'The settings are missing.'],
  ['dies just after loading', 'DOOMED_BY', 'exited with code 3'],
])('a pool whose every new process %s is named until it recovers', async (_, variable, reason) => {
  const [folder, client, { warnings, findings, metrics }] = [scratchFolder(), producer(), operator()];
  const marker = join(folder.path, 'broken');
  const module = new URL('./fixtures/tasks.js', import.meta.url);
  const pool = createPool({ name: 'images', module, size: 1, launchers: [compiled({ [variable]: marker })] });
  const { metricsPort } = await worker({ pools: [pool], metricsPort: 0, metricsHost: '127.0.0.1', lease: '1s' });
  const probe = (path: string) =>
    fetch(`http://127.0.0.1:${metricsPort}${path}`).then(async (reply) => `${reply.status} ${await reply.text()}`);
  expect(await probe('/readyz')).toBe('200 ok\n');

  folder.write('broken', '');
  await client.enqueue(defineTask({ name: 'exit' }), undefined);
  await expect.poll(() => probe('/readyz')).toMatch(/^503 Pool "images"/);
  expect(await probe('/healthz')).toBe('200 ok\n');
  await expect
    .poll(warnings)
    .toMatchObject([{ type: 'pool-down', pool: 'images', message: expect.stringContaining(reason) }]);
  expect(await findings()).toMatchObject([{ status: 'problem', message: expect.stringContaining('"images"') }]);
  expect(await metrics()).toContain('drover_queue_unserved{queue="default"} 0');

  rmSync(marker);
  await expect
    .poll(
      async () => (await client.get(await client.enqueue(defineTask({ name: 'enter' }), 'ada'))) && probe('/readyz'),
    )
    .toBe('200 ok\n');
  await expect.poll(warnings).toEqual([]);
});

test('a run whose version is not deployed is named in a warning, the metrics, doctor and the log', async () => {
  const order = (version: number) => defineWorkflow({ name: 'order', version, steps: (w) => [w.sleep('rest', '1s')] });
  const [client, { warnings, findings, metrics }] = [producer(), operator()];
  const first = await worker({ tasks: [order(1)] });
  const id = await client.enqueue(defineTask({ name: 'order' }), undefined);
  await expect.poll(async () => (await client.get(id))?.version).toBe(1);
  await first.stop();
  const logged: string[] = [];
  const ignore = () => {};
  const logger = { debug: ignore, info: ignore, error: ignore, warn: (_: unknown, line: string) => logged.push(line) };
  await worker({ tasks: [order(2)], logger });

  await expect.poll(warnings).toMatchObject([{ type: 'no-version', versions: [{ task: 'order', version: 1 }] }]);
  await expect
    .poll(findings)
    .toMatchObject([{ status: 'problem', message: expect.stringContaining('version 1 of order') }]);
  await expect.poll(metrics).toContain('drover_queue_unserved{queue="default"} 1');
  await expect.poll(metrics).toContain('drover_queue_unserved_version{queue="default",task="order",version="1"} 1');
  await expect.poll(() => logged.join()).toContain('version 1');

  await worker({ tasks: [order(1), order(2)], concurrency: 0 });
  expect(await warnings()).toEqual([]);
  await worker({ tasks: [order(1)] });
  await reaches(client, id, 'completed');
});
