// Retakes docs/run.png from a real run of a made-up workflow: tsx test/dashboard/run-screenshot.ts
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createProducer, createWorker, defineTask, defineWorkflow } from 'drovermq';
import { createServer } from 'drovermq/server';
import { startRedisServer } from '../../packages/testing/src/redis-server.js';
import { launchChromium } from './chromium.js';

const DRAFT = `Sheep follow the one in front, and a drover only has to lead that one.

A queue is no different: keep the head of it moving, and the rest will come.`;

const illustrate = defineTask({ name: 'illustrate', run: () => sleep(1400, { image: 'sheep.png' }) });
const publish = defineWorkflow({
  name: 'publish',
  async run({ topic }: { topic: string }, flow) {
    await flow.step('outline', () => sleep(900, [topic, 'The lead sheep', 'Queues']));
    await flow.step('draft', (ctx) =>
      ctx.attempt === 1 ? Promise.reject(new Error('The model is overloaded')) : sleep(1800, DRAFT),
    );
    await flow.call('cover', illustrate, undefined);
    await flow.waitFor('approval', { timeout: '3d' });
  },
});

const redis = await startRedisServer();
const options = { redis: redis.url, logger: false as const };
const producer = createProducer(options);
const server = createServer({ ...options, port: 0 });
const worker = createWorker({ ...options, tasks: [publish, illustrate], name: 'worker-a' });
await Promise.all([server.start(), worker.start()]);
const id = await producer.enqueue(publish, { topic: 'Herding' });

const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, deviceScaleFactor: 1.5 });
await page.goto(`${server.url}/#/tasks/${id}`);
await page.getByLabel('Value of approval').fill('{ "by": "ada" }');
await page.locator('.result summary').click();
await page.screenshot({ path: fileURLToPath(new URL('../../docs/run.png', import.meta.url)), fullPage: true });

await browser.close();
await Promise.all([producer.close(), server.stop(), worker.stop()]);
await redis.stop();
