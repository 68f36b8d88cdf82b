import { decode } from '../data/codec.js';
import { parseId } from '../data/ids.js';
import { readTarget, taskNotFound, undecodable, wrongTask } from '../enqueue/by-id.js';
import type { Sink } from '../enqueue/sink.js';
import { checkOptions, invalid } from '../errors/validate.js';
import { onAbort } from '../service/on-abort.js';
import { Cursors } from './cursor.js';
import type { StateEvent, WatchEvent, WatchOptions } from './events.js';
import type { FeedPage, FeedRequest } from './feed.js';

/** Set on a watch whose caller has had the last event already. */
export const IS_PAST_END = Symbol.for('drovermq.isPastEnd');

type ReadFeed = Sink['readFeed'];

/** Nothing is checked or read before the first `next`, and nothing is read ahead of the caller. */
export function watchTask(readFeed: ReadFeed, ...args: unknown[]): AsyncIterableIterator<WatchEvent> {
  const stop = new AbortController();
  const [id, options] = args.slice(-2) as [unknown, WatchOptions?];
  const isPastEnd = typeof id === 'string' && new Cursors(id).isEnd(options?.after);
  const events = follow(readFeed, args, stop);
  const finish = events.return.bind(events);
  return Object.assign(events, {
    [IS_PAST_END]: isPastEnd,
    // A generator's own `return` waits for a pending `next`, which an idle task may never answer.
    return: () => (stop.abort(), finish()),
  });
}

async function* follow(readFeed: ReadFeed, args: unknown[], stop: AbortController): AsyncGenerator<WatchEvent, void> {
  const [task, id, options = {}] = readTarget(args);
  checkOptions(options, ['after', 'signal'], 'the options of watch');
  if (parseId(id)?.kind === 'series') throw invalid('id', 'that of a task; a series cannot be watched', id);
  const { after, signal } = options as WatchOptions;
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw invalid('signal', 'an AbortSignal', signal);
  const cursors = new Cursors(id);
  const { place, endedAt } = cursors.parse(after);
  const request: FeedRequest = { id, after: place };

  signal?.throwIfAborted();
  const stopListening = signal && onAbort(signal, () => stop.abort());
  try {
    for (;;) {
      const page = await readFeed({ ...request }, stop.signal);
      if (!page) throw taskNotFound(id);
      if (task && page.task !== undefined && page.task !== task.name) throw wrongTask(id, page.task, task.name);
      if (page.end && page.end.at === endedAt) return;
      for (const event of advance(request, page, cursors)) {
        signal?.throwIfAborted();
        yield event;
      }
      if (page.end) return;
      if (!page.state && !page.hasMore) throw taskNotFound(id);
    }
  } catch (error) {
    // A sink in another process knows that the signal aborted, but not why.
    signal?.throwIfAborted();
    if (!stop.signal.aborted) throw error;
  } finally {
    stopListening?.();
  }
}

/** The events that a page makes, while `request` moves on past them. */
function* advance(request: FeedRequest, page: FeedPage, cursors: Cursors): Generator<WatchEvent> {
  const { id, seen } = request;
  const { state, progress, missing, end } = page;
  const told = (request.seen = { ...seen, progress, missing });
  const here = () => cursors.at(request.after);
  const stateEvent = () => ({ cursor: here(), type: 'state', state: (told.state = state) }) as StateEvent;

  // A run begins before its output, and whatever else has happened came after it.
  if (state === 'running' && state !== told.state) yield stateEvent();
  if (missing && !seen?.missing) yield { cursor: here(), type: 'truncated', reason: missing };
  for (const entry of page.entries) {
    request.after = entry.cursor;
    if (entry.type === 'output') yield { ...entry, cursor: here(), value: decodeStored(entry.value, 'output', id) };
    else yield { ...entry, cursor: here() };
  }
  if (progress !== undefined && progress !== seen?.progress) {
    yield { cursor: here(), type: 'progress', progress: decodeStored(progress, 'progress', id) };
  }
  if (end) yield lastEvent(id, cursors.at(request.after, end.at), end);
  else if (state && state !== told.state && !page.hasMore) yield stateEvent();
}

function lastEvent(id: string, cursor: string, { state, result, error }: NonNullable<FeedPage['end']>): StateEvent {
  const event = { cursor, type: 'state' } as const;
  if (state === 'completed') return { ...event, state, result: decodeStored(result ?? '', 'result', id) };
  return { ...event, state, error: error ?? { name: 'Error', message: state } };
}

function decodeStored(text: string, what: string, id: string): unknown {
  try {
    return decode(text);
  } catch (cause) {
    throw undecodable(what, id, cause);
  }
}
