import { createProducer, createWorker, defineTask, defineWorkflow, type Flow } from 'drovermq';
import type { InputOf, ResultOf } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const producer = createProducer();
const upload = defineTask({ name: 'upload', run: async (text: string) => new URL(text).href });
const ping = defineTask({ name: 'ping', run: (_: undefined) => 7 });

// From the schemas and the steps.
const publish = defineWorkflow({
  name: 'publish',
  input: z.object({ topic: z.string(), words: z.string().transform(Number) }),
  signals: { approval: z.object({ by: z.string() }), stop: z.boolean() },
  run: async (input, flow) => {
    expectTypeOf(input.words).toEqualTypeOf<number>();
    const draft = await flow.step('draft', async (ctx) => ({ text: ctx.input.topic, at: new Date() }), {
      undo: (ctx, result) => {
        expectTypeOf(result).toEqualTypeOf<{ text: string; at: Date } | undefined>();
        expectTypeOf(ctx.stepCompleted).toEqualTypeOf<boolean>();
      },
    });
    expectTypeOf(draft).toEqualTypeOf<{ text: string; at: Date }>();
    await flow.step('count', () => 1, {
      undo: { attempts: 2, run: (_, result) => expectTypeOf(result).toEqualTypeOf<number | undefined>() },
    });
    // @ts-expect-error only nodes have data
    await flow.step('data', (ctx) => ctx.data);
    expectTypeOf(await flow.waitFor('approval')).toEqualTypeOf<{ by: string }>();
    expectTypeOf(await flow.waitFor(`stop ${1}`, { signal: 'stop', timeout: '1d' })).toEqualTypeOf<boolean>();
    // @ts-expect-error no such signal
    await flow.waitFor('aproval');
    // @ts-expect-error the task takes a string
    await flow.call('wrong', upload, 5);
    expectTypeOf(await flow.call('ping', ping)).toEqualTypeOf<number>();
    // @ts-expect-error the task takes strings
    await flow.fanOut('all wrong', upload, [5]);
    const { id: all, failed } = await flow.fanOut('all', upload, ['a'] as const, {
      attempts: 2,
      async undo(_, result, children) {
        expectTypeOf(result?.total).toEqualTypeOf<number | undefined>();
        for await (const child of children) expectTypeOf(child.result).toEqualTypeOf<string | undefined>();
      },
    });
    expectTypeOf(failed).toEqualTypeOf<number>();
    for await (const { result } of producer.children(all)) expectTypeOf(result).toEqualTypeOf<string | undefined>();
    const url = await flow.call('upload', upload, draft.text, {
      priority: 1,
      meta: flow.meta,
      undo: (_, result) => expectTypeOf(result).toEqualTypeOf<string | undefined>(),
    });
    return { url };
  },
});
expectTypeOf<InputOf<typeof publish>>().toEqualTypeOf<{ topic: string; words: string }>();
const id = await producer.enqueue(publish, { topic: 'sheep', words: '5' });
expectTypeOf(await producer.result(id)).toEqualTypeOf<{ url: string }>();
expectTypeOf(await producer.data(publish, id)).toEqualTypeOf<Record<string, unknown> | undefined>();
await producer.signal(publish, id, 'approval', { by: 'editor' });
// @ts-expect-error the wrong value for that signal
await producer.signal(publish, id, 'stop', { by: 'editor' });
expectTypeOf((await runTask(publish, { topic: '', words: '' })).result).toEqualTypeOf<{ url: string } | undefined>();

// From the function alone.
const greet = (flow: Flow<{ name: string }>) => flow.step('greet', (ctx) => ctx.input.name);
const plain = defineWorkflow({ name: 'plain', run: (_: { name: string }, flow) => greet(flow) });
expectTypeOf<InputOf<typeof plain>>().toEqualTypeOf<{ name: string }>();
expectTypeOf<ResultOf<typeof plain>>().toEqualTypeOf<string>();
const bare = defineWorkflow({ name: 'bare', run: (_, flow) => flow.waitFor('anything') });
await producer.enqueue(bare);

// A helper fits any workflow that has what it needs.
const rest = (flow: Flow) => flow.sleep('rest', '1h');
defineWorkflow({ name: 'helped', input: z.string(), signals: { go: z.null() }, run: (_, flow) => rest(flow) });

// With an output schema, and as a contract.
const contract = defineWorkflow({ name: 'count', input: z.string(), output: z.number().transform(String) });
expectTypeOf<ResultOf<typeof contract>>().toEqualTypeOf<string>();
const count = contract.implement({ run: (input) => input.length });
// @ts-expect-error it must return a number
contract.implement({ run: (input) => input });
// @ts-expect-error a property is missing
defineWorkflow({ name: 'partial', output: z.object({ url: z.string() }), run: async () => ({}) });

const open = defineWorkflow({ name: 'open', input: z.string() }).implement({ run: async (input) => [input] });
expectTypeOf<ResultOf<typeof open>>().toEqualTypeOf<string[]>();
createWorker({ tasks: [publish, plain, count, open] });
