import { defineTask, type Producer, type ResultOf } from '@drover/core';
import { expect, expectTypeOf, test } from 'vitest';
import { z } from 'zod';
import { defineWorkflow, type WorkflowBuilder } from '../src/index.js';

const nothing = () => {};
const yes = () => true;
const price = defineTask({ name: 'price', run: (sku: string) => sku.length });

test.each<[string, (w: WorkflowBuilder) => unknown, RegExp]>([
  [
    'duplicate names',
    (w) => [w.step('a', nothing), w.sleep('a', 1)],
    /two nodes in steps of workflow "x" are named "a"/,
  ],
  ['nested duplicates', (w) => [w.loop('l', yes, [w.sleep('a', 1), w.sleep('a', 1)])], /steps of loop "l" are named/],
  ['a bare function', () => [nothing], /Item 0 in steps of workflow "x" must be a node/],
  ['no list', (w) => w.step('a', nothing), /must be an array of nodes/],
  ['an empty name', (w) => [w.step('', nothing)], /The name of a step node/],
  ['a step without code', (w) => [w.step('a', 5 as never)], /The code of step "a" must be a function/],
  ['an unknown option', (w) => [w.step('a', nothing, { retries: 1 } as never)], /Unknown option "retries"/],
  ['no attempts', (w) => [w.step('a', nothing, { attempts: 0 })], /attempts of step "a"/],
  ['a bad undo', (w) => [w.step('a', nothing, { undo: 'x' as never })], /The undo of step "a"/],
  ['a duration without a unit', (w) => [w.sleep('a', '5')], /The length of sleep "a"/],
  ['a condition without branches', (w) => [w.condition('a', yes, undefined as never)], /options of condition "a"/],
  ['a test that is a value', (w) => [w.loop('a', true as never, [])], /The test of loop "a"/],
  ['a bad rule', (w) => [w.loop('a', w.all(yes, 1 as never), [])], /Each argument of all/],
  ['a path outside the context', (w) => [w.iterate('a', 'lines', [])], /a path that starts at input/],
  ['no concurrency', (w) => [w.iterate('a', 'input', [], { concurrency: 0 })], /concurrency of iterate "a"/],
  ['a block without steps', (w) => [w.compensated('a', {} as never)], /steps of compensated "a"/],
  ['nodes in place of branches', (w) => [w.parallel('a', [w.sleep('b', 1)] as never)], /branch 1 of parallel "a"/],
  ['a call by name', (w) => [w.call('a', 'price' as never, nothing)], /The task of call "a"/],
  ['an undeclared signal', (w) => [w.waitFor('aproval')], /waits for "aproval", but its signals are: approval/],
])('refuses %s', (_, steps, message) => {
  const define = () => defineWorkflow({ name: 'x', signals: { approval: z.boolean() }, steps: steps as never });
  expect(define).toThrow(
    expect.objectContaining({ code: 'INVALID_ARGUMENT', message: expect.stringMatching(message) }),
  );
});

test('a run has no attempts or timeout of its own', () => {
  expect(() => defineWorkflow({ name: 'x', attempts: 2 } as never)).toThrow(/Unknown option "attempts"/);
  expect(defineWorkflow({ name: 'x', steps: [] })).toMatchObject({ attempts: 1, timeout: undefined, version: 1 });
});

test('a contract has no code until it is implemented, and neither can be changed', () => {
  const contract = defineWorkflow({ name: 'x', version: 3, queue: 'orders' });
  const implemented = contract.implement({
    data: () => ({ total: 0 }),
    steps: (w) => [w.step('a', (ctx) => ctx.data.total++)],
  });
  expect(contract.run).toBeUndefined();
  expect(implemented).toMatchObject({ name: 'x', version: 3, queue: 'orders', run: expect.any(Function) });
  expect([contract, implemented].every(Object.isFrozen)).toBe(true);
  expectTypeOf<ResultOf<typeof implemented>>().toEqualTypeOf<{ total: number }>();
});

test('types flow from the schemas, the data and the collections to the code', () => {
  const order = defineWorkflow({
    name: 'order',
    input: z.object({ lines: z.array(z.object({ sku: z.string() })), at: z.string().transform(Number) }),
    signals: { approval: z.object({ by: z.string() }) },
    data: (input) => ({ total: input.at, stock: new Map<string, number>(), flags: { rush: true } }),
    steps: (w) => [
      w.step(
        'a',
        (ctx) => {
          expectTypeOf(ctx.input.at).toEqualTypeOf<number>();
          expectTypeOf(ctx.data.total).toEqualTypeOf<number>();
          // @ts-expect-error Only an undo knows it.
          return ctx.stepCompleted;
        },
        { undo: (ctx) => expectTypeOf(ctx.stepCompleted).toEqualTypeOf<boolean>() },
      ),
      w.iterate(
        'lines',
        (ctx) => ctx.input.lines,
        (w) => [
          w.call('price', price, (ctx) => ctx.currentIteration.sku, {
            onResult: (ctx, result) => expectTypeOf([result, ctx.currentKey]).toEqualTypeOf<number[]>(),
          }),
          // @ts-expect-error The task takes a string.
          w.call('wrong', price, () => 5),
          w.iterate(
            'stock',
            async (ctx) => ctx.data.stock,
            (w) => [
              w.step('b', (ctx) =>
                expectTypeOf({ key: ctx.currentKey, item: ctx.currentIteration }).toEqualTypeOf<{
                  key: string;
                  item: number;
                }>(),
              ),
            ],
          ),
        ],
      ),
      w.iterate(
        'flags',
        (ctx) => ctx.data.flags,
        (w) => [w.step('c', (ctx) => expectTypeOf(ctx.currentIteration).toEqualTypeOf<boolean>())],
      ),
      w.condition(
        'large',
        w.all((ctx) => ctx.data.total > 1, w.not(w.rule('r', (ctx) => ctx.input.at > 1))),
        {},
      ),
      w.waitFor('approval', { onSignal: (_, value) => expectTypeOf(value).toEqualTypeOf<{ by: string }>() }),
      w.waitFor('again', {
        signal: 'approval',
        onSignal: (_, value) => expectTypeOf(value.by).toEqualTypeOf<string>(),
      }),
    ],
    compensation: (w) => [w.step('d', (ctx) => expectTypeOf(ctx.data.total).toEqualTypeOf<number>())],
  });
  const use = async (producer: Producer) => {
    const id = await producer.enqueue(order, { lines: [], at: '1' });
    expectTypeOf((await producer.result(id)).total).toEqualTypeOf<number>();
    await producer.signal(order, id, 'approval', { by: 'ada' });
    // @ts-expect-error The value has the wrong shape.
    await producer.signal(order, id, 'approval', { by: 1 });
    // @ts-expect-error There is no such signal.
    await producer.signal(order, id, 'other', { by: 'ada' });
  };
  expectTypeOf(use).toBeFunction();
});

test('draws itself, with names as text', () => {
  const workflow = defineWorkflow({
    name: 'order',
    steps: (w) => [
      w.condition('a "b"<i>', yes, { whenTrue: [w.waitFor('ok')] }),
      w.iterate('lines', 'input', [w.step('a/b', nothing)]),
    ],
    compensation: (w) => [w.step('alert', nothing)],
  });
  expect(
    workflow
      .toMermaid()
      .split('\n')
      .map((line) => line.trim()),
  ).toEqual([
    'flowchart TD',
    'n0(["order"])',
    'n1{"a #34;b#34;#60;i#62;"}',
    'n0 --> n1',
    'n2>"wait for ok"]',
    'n1 -->|yes| n2',
    'n3{{"for each of lines"}}',
    'n2 --> n3',
    'n1 -->|no| n3',
    'n4["a#47;b"]',
    'n3 -->|each| n4',
    'n4 --> n3',
    'n5["alert"]',
    'n0 -.->|on error| n5',
    'n6(["end"])',
    'n3 -->|done| n6',
    '',
  ]);
  expect(workflow.outline?.branches[0]?.nodes[1]?.branches[0]?.nodes[0]?.id).toBe('lines/a%2Fb');
});
