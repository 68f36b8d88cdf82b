// Retakes docs/dashboard.png from a real fleet under a made-up load: tsx test/dashboard/screenshot.ts
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createAdmin, createWorker, defineQueue, defineTask, PermanentError } from 'drovermq';
import { createServer } from 'drovermq/server';
import { startRedisServer } from '../../packages/testing/src/redis-server.js';
import { launchChromium } from './chromium.js';

const SECONDS = 75;

function work(name: string, queue: Parameters<typeof defineQueue>[0], millis: number, failureRate = 0) {
  return defineTask({
    name,
    queue: defineQueue(queue),
    backoff: '20s',
    async run() {
      await sleep(millis * (0.5 + Math.random()));
      if (Math.random() < failureRate) throw new PermanentError('The recipient does not exist');
      if (Math.random() < failureRate) throw new Error('The connection was reset');
    },
  });
}

const sendMail = work('send-mail', { name: 'mail', rateLimit: { max: 200, per: '1s' } }, 60, 0.01);
const deliver = work('deliver', { name: 'webhooks' }, 120, 0.05);
const resize = work('resize', { name: 'images', concurrency: 8 }, 400);
const invoice = work('invoice', { name: 'billing', concurrency: 4 }, 200);

const redis = await startRedisServer();
const options = { redis: redis.url, logger: false as const };
const admin = createAdmin(options);
const server = createServer({ ...options, port: 0 });
const tasks = [sendMail, deliver, resize, invoice];
const workers = ['a', 'b', 'c'].map((name) =>
  createWorker({ ...options, tasks, name: `worker-${name}`, concurrency: 12 }),
);
await Promise.all([server, ...workers].map((service) => service.start()));
await admin.queues.create('exports');
await admin.producer.enqueueMany('export-csv', Array(12).fill({}), { queue: 'exports' });

const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1360, height: 760 }, deviceScaleFactor: 1.5 });
await page.goto(server.url);

for (let tick = 0; tick < SECONDS * 10; tick++) {
  const surge = Math.exp(-(((tick / (SECONDS * 10) - 0.55) / 0.13) ** 2));
  const arrivals = [6 + 9 * surge, 4, 1.2 + 2.5 * surge, 0.6].map((mean) => Math.round(2 * mean * Math.random()));
  const batches = tasks.map((task, index) => admin.producer.enqueueMany(task, Array(arrivals[index]).fill({})));
  await Promise.all([...batches, tick % 5 === 0 && admin.producer.enqueueIn('1h', invoice, {}), sleep(100)]);
}
await page.screenshot({ path: fileURLToPath(new URL('../../docs/dashboard.png', import.meta.url)) });

await browser.close();
await Promise.all([admin.close(), ...[server, ...workers].map((service) => service.stop())]);
await redis.stop();
