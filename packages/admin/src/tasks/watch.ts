import { hasCode, type Producer, type Unopened, type WatchEvent, type WatchOptions } from '@drover/core';
import type { BlankingWatches } from '@drover/producer';
import type { ShownEvent } from '../api/tasks.js';

/** `producer.watch`, which changes to `blanking` at the first thing that it cannot open. */
export function watchToShow(
  producer: Producer,
  blanking: BlankingWatches,
  id: string,
  options: WatchOptions = {},
): AsyncIterableIterator<ShownEvent> {
  let source: AsyncIterableIterator<WatchEvent> = producer.watch(id, options);

  async function* follow(): AsyncGenerator<ShownEvent, void> {
    let last: WatchEvent | undefined;
    try {
      for await (last of source) yield last;
    } catch (error) {
      if (!hasCode(error, 'NO_SECRET', 'DAMAGED')) throw error;
      source = blanking.watch(id, { ...options, after: last?.cursor ?? options.after });
      yield* withWords(source, error.code === 'NO_SECRET' ? 'encrypted' : 'damaged');
    }
  }

  const events = follow();
  const finish = events.return.bind(events);
  // A generator's own `return` waits for a pending `next`, which an idle task may never answer.
  return Object.assign(events, { return: () => (void source.return?.(), finish()) });
}

/** A row of blank outputs becomes one event that says why they are missing. */
async function* withWords(events: AsyncIterable<WatchEvent>, why: Unopened): AsyncGenerator<ShownEvent> {
  let isInGap = false;
  for await (const event of events) {
    if (event.type === 'output') {
      if (event.value !== undefined) yield event;
      else if (!isInGap) yield { cursor: event.cursor, type: 'truncated', reason: why };
      isInGap = event.value === undefined;
    } else if (event.type === 'state' && event.error && !event.error.message) {
      const { name, code } = event.error;
      yield { ...event, error: { name, code, message: why }, [why]: true };
    } else if (event.type === 'state' && event.state === 'completed' && event.result === undefined) {
      yield { ...event, [why]: true };
    } else if (event.type !== 'progress' || event.progress !== undefined) {
      yield event;
    }
  }
}
