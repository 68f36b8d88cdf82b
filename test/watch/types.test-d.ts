import { createProducer, defineTask, toEventStream, type ErrorRecord } from 'drovermq/producer';
import { expectTypeOf } from 'vitest';

const producer = createProducer();
const count = defineTask({ name: 'count', run: async (text: string, ctx) => (void ctx.emit(text), text.length) });
const id = await producer.enqueue(count, 'abc');

for (const watch of [
  producer.watch(id),
  producer.watch(count, 'any id', { after: new Headers().get('last-event-id') }),
]) {
  for await (const event of watch) {
    if (event.type === 'output') expectTypeOf(event.attempt).toEqualTypeOf<number>();
    if (event.type !== 'state') continue;
    expectTypeOf(event.result).toEqualTypeOf<number | undefined>();
    if (event.state === 'completed') expectTypeOf(event.result).toEqualTypeOf<number>();
    if (event.state === 'failed') expectTypeOf(event.error).toEqualTypeOf<ErrorRecord>();
  }
  expectTypeOf(toEventStream(watch, { errors: true })).toEqualTypeOf<Response>();
}

// @ts-expect-error A cursor is text.
producer.watch(id, { after: 3 });
