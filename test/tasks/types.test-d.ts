import {
  createProducer,
  createWorker,
  defineBatchTask,
  defineTask,
  type InputOf,
  type ResultOf,
  type TaskFailure,
} from 'drovermq';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const producer = createProducer();

// From the handler.
const sum = defineTask({ name: 'sum', run: async ({ x, y }: { x: number; y: number }) => x + y });
expectTypeOf<InputOf<typeof sum>>().toEqualTypeOf<{ x: number; y: number }>();
expectTypeOf<ResultOf<typeof sum>>().toEqualTypeOf<number>();
const id = await producer.enqueue(sum, { x: 1, y: 2 });
expectTypeOf(await producer.result(id)).toEqualTypeOf<number>();
expectTypeOf((await producer.get(id))?.result).toEqualTypeOf<number | undefined>();
expectTypeOf(await producer.result(sum, 'stored')).toEqualTypeOf<number>();
expectTypeOf(await producer.result('stored')).toEqualTypeOf<unknown>();
expectTypeOf((await producer.get(sum, 'stored'))?.input).toEqualTypeOf<{ x: number; y: number } | undefined>();
// @ts-expect-error y is missing
await producer.enqueue(sum, { x: 1 });
// @ts-expect-error the input is missing
await producer.enqueueIn('1s', sum);
// @ts-expect-error the items are of the wrong type
await producer.enqueueMany(sum, ['a']);
// @ts-expect-error there is no such option
await producer.enqueue(sum, { x: 1, y: 2 }, { retries: 1 });
await producer.enqueue('sum', { anything: true }, { queue: 'math' });
await producer.enqueueMany(sum, [{ x: 1, y: 2 }], ({ x }) => ({ priority: x }));

// From schemas: producers pass the input type, and the handler gets the output type.
const parse = defineTask({
  name: 'parse',
  input: z.string().transform(Number),
  output: z.number().transform((n) => [n]),
  key: { of: (n) => n.toFixed() },
  run: (n, ctx) => {
    expectTypeOf(n).toEqualTypeOf<number>();
    expectTypeOf(ctx.input).toEqualTypeOf<number>();
    return n;
  },
});
expectTypeOf(await producer.result(await producer.enqueue(parse, '1'))).toEqualTypeOf<number[]>();
// @ts-expect-error a number is the schema's output, not its input
await producer.enqueue(parse, 1);

const greet = defineTask({
  name: 'greet',
  input: z.object({ name: z.string() }),
  run: async ({ name }) => name.length,
});
expectTypeOf<ResultOf<typeof greet>>().toEqualTypeOf<number>();

// Contracts.
const contract = defineTask<{ to: string }, boolean>({ name: 'mail' });
const mail = contract.implement(async ({ to }) => to.length > 0);
// @ts-expect-error the result must be a boolean
contract.implement(() => 'sent');
// @ts-expect-error the handler must fit the output schema
defineTask({ name: 'typed', input: z.string(), output: z.number() }).implement(() => 'text');

const alert = defineTask({ name: 'alert', run: (failure: TaskFailure) => failure.error.message });
const tidy = defineTask({ name: 'tidy', onFailure: alert, run: () => {} });
await producer.enqueue(tidy);

const index = defineBatchTask({
  name: 'index',
  input: z.string(),
  run: async (items) => items.map(({ input }) => (input ? input.length : new Error('empty'))),
});
expectTypeOf<ResultOf<typeof index>>().toEqualTypeOf<number>();

createWorker({
  tasks: [sum, parse, mail, tidy, index],
  setup: async () => ({ pool: 1 }),
  teardown: ({ pool }) => pool.toFixed(),
})
  .on('task:failed', ({ error }) => expectTypeOf(error).toEqualTypeOf<Error>())
  // @ts-expect-error there is no such event
  .on('task:done', () => {});
