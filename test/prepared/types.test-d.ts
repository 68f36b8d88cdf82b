import { createProducer, defineTask, type TaskId } from 'drovermq';
import { expectTypeOf, test } from 'vitest';

const producer = createProducer();
const resize = defineTask({ name: 'resize', run: (input: { width: number }) => input.width });

test('prepare checks its input, and its id knows the result', async () => {
  const { id, record } = await producer.prepare(resize, { width: 1 }, { delay: '1s' });
  expectTypeOf(id).toEqualTypeOf<TaskId<number>>();
  expectTypeOf(await producer.result(id)).toEqualTypeOf<number>();
  expectTypeOf(await producer.enqueuePrepared([record])).toEqualTypeOf<string[]>();
  // @ts-expect-error The input has the wrong type.
  await producer.prepare(resize, { width: '1' });
  // @ts-expect-error The input is missing.
  await producer.prepare(resize);
});
