import { readFile } from 'node:fs/promises';
import { toEventStream, type Producer } from 'drovermq/producer';
import { Hono } from 'hono';
import { answer } from './tasks.js';

export function createApp(producer: Producer): Hono {
  return new Hono()
    .get('/', async (c) => c.html(await readFile(new URL('page.html', import.meta.url), 'utf8')))
    .post('/answers', async (c) => c.text(await producer.enqueue(answer, await c.req.text())))
    .get('/answers/:id', (c) => {
      // An application with users checks here that the task is this user's.
      return toEventStream(producer.watch(answer, c.req.param('id'), { after: c.req.header('last-event-id') }));
    });
}
