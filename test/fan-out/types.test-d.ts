import { createProducer, defineTask, type ChildOutcome, type FanOutCounts, type FanOutSettled } from 'drovermq';
import { expectTypeOf } from 'vitest';

const producer = createProducer();
const row = defineTask({ name: 'row', run: (input: { n: number }) => String(input.n) });
const done = defineTask({ name: 'done', run: (input: FanOutSettled) => input.failed });
const partly = defineTask({ name: 'partly', run: (input: { id: string }) => input.id });

const id = await producer.fanOut(row, [{ n: 1 }], { onSettled: done });
await producer.fanOut(row, [], { onSettled: partly });
await producer.fanOut(row, [], ({ n }) => ({ key: n }));
expectTypeOf(await producer.result(id)).toEqualTypeOf<FanOutCounts>();
expectTypeOf((await producer.get(id))!.progress).toEqualTypeOf<FanOutCounts>();
for await (const child of producer.children(id)) expectTypeOf(child).toEqualTypeOf<ChildOutcome<string>>();
for await (const child of producer.children(row, 'id')) expectTypeOf(child.result).toEqualTypeOf<string | undefined>();
for await (const child of producer.children('id')) expectTypeOf(child.result).toBeUnknown();

// @ts-expect-error The inputs are not the task's.
await producer.fanOut(row, [1]);
// @ts-expect-error It does not take what a fan-out sends.
await producer.fanOut(row, [], { onSettled: row });
// @ts-expect-error A fan-out has no unique key.
await producer.fanOut(row, [], { unique: { key: 1 } });
