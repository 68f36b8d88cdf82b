import { performance } from 'node:perf_hooks';
import { isPreparedId, onAbort, settlesWithin, toEventStream, type WatchEvent } from '@drover/core';
import { z } from 'zod';
import { EVERYONE, route, type Call } from '../route.js';
import * as bare from '../without-data/replies.js';
import { withoutQuotes } from '../without-data/rule.js';
import { show } from '../without-data/shown.js';

/** A stream may outlast its caller's token. */
const REAUTHORIZE_AFTER = 5000;
/** A prepared task may take longer to arrive than a proxy waits for a status. */
const HOLD_STATUS_FOR = 1000;

export const eventRoutes = [
  route({
    id: 'watchTask',
    method: 'GET',
    path: '/tasks/:id/events',
    summary: "Follow a task's output, progress and state to its end, as server-sent events",
    roles: EVERYONE,
    withoutData: { takes: ['after', 'errors'] },
    query: z.strictObject({
      after: z.string().optional().describe('The cursor to go on from. A Last-Event-ID header takes its place'),
      errors: z.enum(['true', 'false']).optional().describe('Send an error whole, not only its name and code'),
    }),
    reply: 'events',
    async handle(call) {
      const after = call.request.headers.get('last-event-id') || call.query.after;
      const { signal, release } = untilAborted(call.request.signal, call.stopping);
      const watch = call.admin.tasks.watch(call.params.id, { after, signal });
      const close = () => (release(), watch.return?.() ?? Promise.resolve({ done: true, value: undefined } as const));
      // Before the status is sent, so that an unknown task or a bad cursor is refused as in any other route.
      const opening = watch.next().catch((error: unknown) => (release(), Promise.reject(error)));
      const isSlow = isPreparedId(call.params.id) && !(await settlesWithin(opening, HOLD_STATUS_FOR));
      const first = isSlow ? undefined : await opening;
      if (first?.done || call.request.method === 'HEAD') await close();
      if (first?.done) return new Response(null, { status: 204 });
      const allowed = allowedEvents(call, first?.value, first ? watch : startingWith(opening, watch), release);
      const events = { [Symbol.asyncIterator]: () => ({ next: () => allowed.next(), return: close }) };
      return toEventStream(events, { errors: call.query.errors === 'true' });
    },
  }),
];

async function* startingWith(first: Promise<IteratorResult<WatchEvent>>, rest: AsyncIterable<WatchEvent>) {
  const { done, value } = await first;
  if (done) return;
  yield value;
  yield* rest;
}

async function* allowedEvents(
  { caller, reauthorize }: Pick<Call, 'caller' | 'reauthorize'>,
  first: WatchEvent | undefined,
  rest: AsyncIterable<WatchEvent>,
  onEnd: () => void,
  authorizedAt = performance.now(),
): AsyncGenerator<WatchEvent> {
  const shown = (event: WatchEvent) => (caller.data === false ? withoutData(event) : [event]);
  try {
    if (first) yield* shown(first);
    for await (const event of rest) {
      if (performance.now() - authorizedAt > REAUTHORIZE_AFTER) {
        caller = await reauthorize();
        authorizedAt = performance.now();
      }
      yield* shown(event);
    }
  } catch (error) {
    throw caller.data === false ? withoutQuotes(error) : error;
  } finally {
    onEnd();
  }
}

/** Only states, with no result and no error's message. */
function withoutData(event: WatchEvent): WatchEvent[] {
  if (event.type !== 'state') return [];
  const { cursor, type, state, error } = event;
  return [{ cursor, type, state, error: error && show(error, bare.error) } as WatchEvent];
}

/** `AbortSignal.any` would leave something on the server's signal for each request. */
function untilAborted(...signals: AbortSignal[]): { signal: AbortSignal; release: () => void } {
  const either = new AbortController();
  const release = (): void => stops.forEach((stop) => stop());
  const abort = () => (release(), either.abort());
  const stops = signals.map((signal) => onAbort(signal, abort));
  if (signals.some(({ aborted }) => aborted)) abort();
  return { signal: either.signal, release };
}
