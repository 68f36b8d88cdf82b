import type { WatchEvent } from '@drover/core';
import { ApiError, send } from './request.js';

const RECONNECT_AFTER = 1000;

/**
 * A task's events from `after` to its end, as many at a time as have arrived. It resumes a cut connection as an
 * EventSource does, which cannot send a token.
 */
export async function* watchTask(id: string, after: string | undefined, signal: AbortSignal) {
  while (!signal.aborted) {
    try {
      const path = `tasks/${encodeURIComponent(id)}/events`;
      const response = await send('GET', path, { query: { after }, signal, untimed: true });
      if (response.status === 204 || !response.body) return;
      for await (const messages of messagesOf(response.body)) {
        const events = messages.map((data) => JSON.parse(data) as WatchEvent).filter(({ cursor }) => cursor);
        after = events.at(-1)?.cursor ?? after;
        yield events;
        if (events.some(isEnd)) return;
      }
    } catch (error) {
      // The page's other requests say what is wrong.
      if (error instanceof ApiError && error.status !== undefined && error.status < 500) return;
    }
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_AFTER));
  }
}

export function isEnd(event: WatchEvent): boolean {
  return event.type === 'state' && (event.state === 'completed' || event.error !== undefined);
}

async function* messagesOf(body: ReadableStream<Uint8Array>): AsyncGenerator<string[]> {
  const [reader, decoder] = [body.getReader(), new TextDecoder()];
  let unfinished = '';
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (unfinished + decoder.decode(read.value, { stream: true })).split('\n');
    unfinished = lines.pop() ?? '';
    yield lines.filter((line) => line.startsWith('data: ')).map((line) => line.slice('data: '.length));
  }
}
