import { defineTask, type QueueRef, type TaskContext, type WatchEvent } from 'drovermq';
import { expect } from 'vitest';
import { deferred } from '@drover/core';

export async function collect<Event>(events: AsyncIterable<Event>): Promise<Event[]> {
  const all: Event[] = [];
  for await (const event of events) all.push(event);
  return all;
}

export const outputs = (events: WatchEvent[]) => events.filter((event) => event.type === 'output');
export const values = (events: WatchEvent[]) => outputs(events).map(({ value }) => value);
export const states = (events: WatchEvent[]) => events.flatMap((event) => (event.type === 'state' ? event.state : []));
export const count = (length: number) => Array.from({ length }, (_, index) => index);

/** Reads a watch in the background. */
export function gather(watch: AsyncIterable<WatchEvent>) {
  const events: WatchEvent[] = [];
  const ended = (async () => {
    for await (const event of watch) events.push(event);
    return events;
  })();
  ended.catch(() => {});
  const poll = <Value>(read: (events: WatchEvent[]) => Value) => expect.poll(() => read(events), { interval: 5 });
  return {
    events,
    ended,
    reaches: (state: string) => poll((all) => states(all).at(-1)).toBe(state),
    has: (...expected: unknown[]) => poll(values).toEqual(expected),
  };
}

/** A task whose one run the test drives: it hands out its `ctx`, and returns what `finish` is given. */
export function puppet(queue?: QueueRef) {
  const [started, finished] = [deferred<TaskContext>(), deferred<unknown>()];
  const task = defineTask({ name: 'puppet', queue, run: (_, ctx) => (started.resolve(ctx), finished.promise) });
  return { task, started: started.promise, finish: finished.resolve, fail: finished.reject };
}

/** The messages of a stream of server-sent events, and the last delay that it asked for. */
export function parseStream(text: string) {
  const field = (block: string, name: string) => new RegExp(`^${name}: (.*)$`, 'm').exec(block)?.[1];
  const blocks = text.split('\n\n');
  const messages = blocks.filter((block) => field(block, 'data'));
  return {
    ids: messages.map((block) => field(block, 'id')),
    events: messages.map((block) => JSON.parse(field(block, 'data')!) as WatchEvent),
    retry: Number(blocks.flatMap((block) => field(block, 'retry') ?? []).at(-1)),
  };
}
