import {
  hasCode,
  type Producer,
  type StateEvent,
  type Unopened,
  type WatchEvent,
  type WatchOptions,
} from '@drover/core';
import { whyUnopened, type LenientWatches } from '@drover/producer';
import type { ShownEvent } from '../api/tasks.js';

/** `producer.watch`, which changes to `lenient` at the first thing that it cannot open. `task` is an id, or looks one up. */
export function watchToShow(
  producer: Producer,
  lenient: LenientWatches,
  task: string | (() => Promise<string>),
  options: WatchOptions = {},
): AsyncIterableIterator<ShownEvent> {
  let source: AsyncIterableIterator<WatchEvent> | undefined =
    typeof task === 'string' ? producer.watch(task, options) : undefined;
  let isClosed = false;

  async function* follow(): AsyncGenerator<ShownEvent, void> {
    const id = typeof task === 'string' ? task : await task();
    if (isClosed) return;
    source ??= producer.watch(id, options);
    let last: WatchEvent | undefined;
    try {
      for await (last of source) yield last;
    } catch (error) {
      if (!hasCode(error, 'NO_SECRET', 'DAMAGED')) throw error;
      source = lenient.watch(id, { ...options, after: last?.cursor ?? options.after });
      yield* withWords(source);
    }
  }

  const events = follow();
  const finish = events.return.bind(events);
  // A generator's own `return` waits for a pending `next`, which an idle task may never answer.
  return Object.assign(events, { return: () => ((isClosed = true), void source?.return?.(), finish()) });
}

/** A row of outputs that could not be opened becomes one event that says why. */
async function* withWords(events: AsyncIterable<WatchEvent>): AsyncGenerator<ShownEvent> {
  let gap: Unopened | undefined;
  for await (const event of events) {
    if (event.type === 'output') {
      const why = whyUnopened(event.value);
      if (!why) yield event;
      else if (why !== gap) yield { cursor: event.cursor, type: 'truncated', reason: why };
      gap = why;
    } else if (event.type === 'state') {
      yield shownState(event);
    } else if (event.type !== 'progress' || !whyUnopened(event.progress)) {
      yield event;
    }
  }
}

function shownState(event: StateEvent): ShownEvent {
  const why = whyUnopened(event.error ? JSON.stringify(event.error) : event.result);
  if (!why) return event;
  if (!event.error) return { ...event, result: undefined, [why]: true };
  const { name, code, message } = event.error;
  return { ...event, error: { name, code, message: whyUnopened(message) ?? message }, [why]: true };
}
