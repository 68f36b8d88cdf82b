// Streams a task's output to a page. With --serve it stays, for a browser; without, it reads one stream itself.
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { serve } from '@hono/node-server';
import { createProducer, createWorker } from 'drovermq';
import { createApp } from './app.js';
import { answer } from './tasks.js';

const namespace = 'example-stream';
const producer = createProducer({ namespace });
const worker = createWorker({ namespace, tasks: [answer] });
await worker.start();
const server = serve({ fetch: createApp(producer).fetch, hostname: '127.0.0.1', port: 0 });
await once(server, 'listening');
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

if (process.argv.includes('--serve')) {
  console.log(`Open ${url}, and end this with Ctrl-C.`);
  await once(process, 'SIGINT');
} else {
  const id = await (await fetch(`${url}/answers`, { method: 'POST', body: 'Why?' })).text();
  console.log(await (await fetch(`${url}/answers/${id}`)).text());
}
await Promise.all([worker.stop(), producer.close()]);
server.close();
