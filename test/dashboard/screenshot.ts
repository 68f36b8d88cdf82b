// Retakes docs/dashboard.png from a real fleet under a made-up load, in a quarter of an hour: tsx test/dashboard/screenshot.ts
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createAdmin, createWorker, defineQueue, defineTask, PermanentError } from 'drovermq';
import { createServer } from 'drovermq/server';
import { startRedisServer } from '../../packages/testing/src/redis-server.js';
import { launchChromium } from './chromium.js';

/** The charts have a point for each minute, and their shortest range is this long. */
const DURATION = 15 * 60_000;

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
const admin = createAdmin({ ...options, actor: 'on-call' });
const server = createServer({ ...options, port: 0 });
const tasks = [sendMail, deliver, resize, invoice];
const workerNamed = (name: string) => createWorker({ ...options, tasks, name: `worker-${name}`, concurrency: 12 });
const workers = ['a', 'b', 'c'].map(workerNamed);
await Promise.all([server, ...workers].map((service) => service.start()));

async function enqueueUntilTheEnd() {
  const began = Date.now();
  for (let share = 0; share < 1; share = (Date.now() - began) / DURATION) {
    const surge = Math.exp(-(((share - 0.45) / 0.13) ** 2));
    const arrivals = [6 + 9 * surge, 4, 1.2 + 1.2 * surge, 0.6].map((mean) => Math.round(2 * mean * Math.random()));
    const batches = tasks.map((task, index) => admin.producer.enqueueMany(task, Array(arrivals[index]).fill({})));
    await Promise.all([...batches, Math.random() < 0.02 && admin.producer.enqueueIn('1h', invoice, {}), sleep(100)]);
  }
}

/** A deploy, and then what leaves two queues behind. */
async function operate() {
  await sleep(0.3 * DURATION);
  await workers[0].stop();
  workers[0] = workerNamed('a');
  await workers[0].start();
  await sleep(0.55 * DURATION);
  await admin.queues.update('billing', { rateLimit: { max: 100, per: '1m' } });
  await admin.queues.create('exports');
  await admin.producer.enqueueMany('export-csv', Array(12).fill({}), { queue: 'exports' });
}

await Promise.all([enqueueUntilTheEnd(), operate()]);

const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, deviceScaleFactor: 1.5 });
await page.goto(`${server.url}/#/?range=15m`);
await page.locator('canvas').first().waitFor();
await page.screenshot({ path: fileURLToPath(new URL('../../docs/dashboard.png', import.meta.url)) });

await browser.close();
await Promise.all([admin.close(), ...[server, ...workers].map((service) => service.stop())]);
await redis.stop();
