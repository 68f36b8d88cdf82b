import { toJson } from '../data/readable.js';
import { hasCode, isUnanswered } from '../errors/drover-error.js';
import { toErrorRecord, type ErrorRecord } from '../errors/error-record.js';
import { checkBoolean, checkOptions, invalid } from '../errors/validate.js';
import { startTimer } from '../service/real-timers.js';
import type { WatchEvent } from './events.js';
import { IS_PAST_END } from './watch.js';

export interface EventStreamOptions {
  /** Send errors whole, with their messages, stacks and causes. Otherwise only `name` and `code` are sent. */
  errors?: boolean;
}

const HEADERS = {
  'content-type': 'text/event-stream',
  // Compression and proxies would hold events back.
  'cache-control': 'no-store, no-transform',
  'x-accel-buffering': 'no',
};
const KEEP_ALIVE_EVERY = 15_000;
const RECONNECT_SOON = 'retry: 1000\n\n';
/** An EventSource reconnects whenever a stream closes. Once the status is sent, only the longest delay can stop it. */
const RECONNECT_NEVER = `retry: ${2 ** 31 - 1}\n\n`;

const encoder = new TextEncoder();

/** A watch as server-sent events. Each is a message whose data is the event as JSON, and whose id is its cursor. */
export function toEventStream(events: AsyncIterable<WatchEvent>, options: EventStreamOptions = {}): Response {
  if (typeof events?.[Symbol.asyncIterator] !== 'function') throw invalid('events', 'what watch returns', events);
  checkOptions(options, ['errors'], 'the options of toEventStream');
  const showsErrors = checkBoolean(options.errors ?? false, 'errors');
  // This is how a server tells an EventSource to close.
  if (Reflect.get(events, IS_PAST_END)) return new Response(null, { status: 204, headers: HEADERS });
  const source = new MessageSource(events[Symbol.asyncIterator](), showsErrors);
  return new Response(new ReadableStream(source, { highWaterMark: 0 }), { headers: HEADERS });
}

/** Takes an event from the watch only when the client has room for it. */
class MessageSource {
  private isEmpty = true;
  private isCancelled = false;

  constructor(
    private readonly events: AsyncIterator<WatchEvent>,
    private readonly showsErrors: boolean,
  ) {}

  /** Some servers send no headers before the first bytes. */
  start(stream: ReadableStreamDefaultController<Uint8Array>): void {
    stream.enqueue(encoder.encode(RECONNECT_SOON));
  }

  async pull(stream: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    let cancelTimer: () => void;
    const keepAlive = () => {
      cancelTimer = startTimer(KEEP_ALIVE_EVERY, sendComment, { unref: true });
    };
    const sendComment = () => {
      if (this.isCancelled) return;
      if (stream.desiredSize === 0) stream.enqueue(encoder.encode(':\n\n'));
      keepAlive();
    };
    keepAlive();
    const { text, isLast } = await this.next().finally(() => cancelTimer());
    if (this.isCancelled) return;
    if (text) stream.enqueue(encoder.encode(text));
    if (isLast) stream.close();
  }

  cancel(): void {
    this.isCancelled = true;
    // Not awaited: a generator that wraps the watch returns only at its next event.
    this.events.return?.().catch(() => {});
  }

  private async next(): Promise<{ text: string; isLast: boolean }> {
    try {
      const { done, value: event } = await this.events.next();
      if (done) return { text: this.isEmpty ? RECONNECT_NEVER : '', isLast: true };
      this.isEmpty = false;
      const shown = event.type === 'state' && event.error ? { ...event, error: this.shown(event.error) } : event;
      return { text: `${idLine(event.cursor)}data: ${toJson(shown)}\n\n`, isLast: false };
    } catch (error) {
      if (mayPass(error)) return { text: '', isLast: true };
      const event = { type: 'error', error: this.shown(toErrorRecord(error)) };
      return { text: `${RECONNECT_NEVER}data: ${toJson(event)}\n\n`, isLast: true };
    }
  }

  private shown(error: ErrorRecord): Partial<ErrorRecord> {
    return this.showsErrors ? error : { name: error.name, code: error.code };
  }
}

/** The events may be a caller's own, made from those of a watch. */
function idLine(cursor: unknown): string {
  return typeof cursor === 'string' && !/[\0\r\n]/.test(cursor) ? `id: ${cursor}\n` : '';
}

/** Whether the client should come again, perhaps to another server. */
function mayPass(error: unknown): boolean {
  const wasAborted = error instanceof DOMException && ['AbortError', 'TimeoutError'].includes(error.name);
  return wasAborted || isUnanswered(error) || hasCode(error, 'STOPPED');
}
