import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { createAdmin, createWorker, type WorkerOptions } from 'drovermq';
import { createServer, type ServerOptions } from 'drovermq/server';
import { Hono } from 'hono';
import type { Browser, BrowserContextOptions, Locator } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { useRedis } from '../support/redis.js';
import { launchChromium } from './chromium.js';

/** A real Redis and Chromium for the calling suite. Each test gets a server, a tab and a namespace of its own. */
export function useStage() {
  const redis = useRedis();
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser.close());

  return async function stage(options: { server?: ServerOptions; browser?: BrowserContextOptions } = {}) {
    const admin = createAdmin(redis.options);
    const server = createServer({ ...redis.options, port: 0, ...options.server });
    await server.start();
    const page = await browser.newPage(options.browser);
    page.setDefaultTimeout(30_000);

    // No test may throw in the page, break its Content-Security-Policy, or make it ask another host for anything.
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
    page.on('request', (request) => new URL(request.url()).hostname !== '127.0.0.1' && faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      await Promise.all([server.stop(), admin.close()]);
      expect(faults).toEqual([]);
    });

    return {
      redis,
      admin,
      producer: admin.producer,
      server,
      page,
      open: (route = '') => page.goto(`${server.url}/#/${route}`),
      /** Opens the page under a path of another application, which `prepare` may give middleware. */
      openMounted: async (route = '', prepare = (app: Hono) => app) => {
        const app = prepare(new Hono()).mount('/ops/drover', server.fetch);
        const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
        const host = createHttpServer((request, response) => void listener(request, response)).listen(0, '127.0.0.1');
        onTestFinished(() => host.close().closeAllConnections());
        await once(host, 'listening');
        await page.goto(`http://127.0.0.1:${(host.address() as AddressInfo).port}/ops/drover/#/${route}`);
      },
      row: (text: string) => page.getByRole('row').filter({ hasText: text }),
      card: (name: string) => page.getByRole('region', { name, exact: true }),
      press: (name: string) => page.getByRole('button', { name, exact: true }).click(),
      dialog: page.getByRole('dialog'),
      outcomes: page.getByRole('log'),
      countsOf: (queue: string) => expect.poll(async () => (await admin.queues.get(queue))?.counts),
      stateOf: (id: string) => expect.poll(async () => (await admin.tasks.get(id))?.state),
      startWorker: async (settings: WorkerOptions) => {
        const worker = createWorker({ ...redis.options, shutdownTimeout: '100ms', ...settings });
        onTestFinished(() => worker.stop());
        await worker.start();
        return worker;
      },
    };
  };
}

/** What a part of the page says, for a matcher to wait on. */
export const textOf = (part: Locator) =>
  expect.poll(async () => (await part.allInnerTexts()).join(' ').replace(/\s+/g, ' ').trim());
