import { inspect } from 'node:util';
import { defineWorkflow, type Middleware } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { expect, test } from 'vitest';

const range = (length: number) => Array.from({ length }, (_, index) => index);
const LENGTH = 1200;

function large() {
  const lines = () => range(LENGTH).map((sku) => ({ sku }));
  return {
    list: lines(),
    record: Object.fromEntries(lines().entries()),
    map: new Map(lines().entries()),
    set: new Set(range(LENGTH)),
  };
}
type Input = ReturnType<typeof large>;

function repeating(rounds: number, run: (input: Input, round: number) => unknown) {
  return defineWorkflow({
    name: 'flow',
    data: (_: Input) => ({}),
    steps: (w) => [
      w.iterate(
        'rounds',
        () => range(rounds),
        (w) => [w.step('step', (ctx) => run(ctx.input, ctx.currentIteration))],
      ),
    ],
  });
}

test('an iteration does not copy a large input for each of its steps', async () => {
  let reads = 0;
  const counted = {
    get sku() {
      return ++reads;
    },
  };
  const plant: Middleware = (ctx, next) => {
    const { list, record, map } = ctx.input as Input;
    map.set(-1, (list[LENGTH] = record[LENGTH] = counted));
    return next();
  };
  const flow = repeating(LENGTH, ({ list, record, map, set }, at) =>
    expect([list[at], record[at], map.get(at), set.has(at)]).toEqual([{ sku: at }, { sku: at }, { sku: at }, true]),
  );
  expect((await runTask(flow, large(), { middleware: [plant] })).state).toBe('completed');
  expect(reads).toBeLessThan(100);
});

test.each<[string, (input: Input) => unknown]>([
  ['changes members', ({ list, record, map }) => [++list[5]!.sku, ++record[5]!.sku, ++map.get(5)!.sku]],
  ['shifts and sorts', ({ list }) => [list.shift(), list.sort((a, b) => b.sku - a.sku)[0], list.length]],
  ['deletes', ({ record, map, set }) => [delete record[1], map.delete(1), set.clear(), map.size, set.has(2)]],
  ['adds', ({ list, map, set }) => [list.push({ sku: -1 }), map.set(-1, { sku: 1 }).size, set.add(-1).size]],
  ['asks', ({ list, record }) => [Array.isArray(list), 7 in list, Object.hasOwn(record, 7), list.indexOf(list[7]!)]],
  ['searches', ({ list }) => [list.includes(1 as never), list.push(1 as never), list.includes(1 as never)]],
  ['freezes', (input) => [Object.isFrozen(Object.freeze(input)), Object.isFrozen(Object.freeze(input.list))]],
  ['prints', (input) => [inspect(input.list), inspect(input.map), JSON.stringify(input)]],
  ['clones an element', ({ list }) => structuredClone(list[3])],
  ['clones it all', (input) => structuredClone(input).list],
])('a step in a long iteration that %s finds a large input as a plain one would be', async (_, use) => {
  const observe = (input: Input) => JSON.stringify([use(input), input, [...input.map], [...input.set]]);
  const seen: string[] = [];
  const { state } = await runTask(
    repeating(13, (input) => seen.push(observe(input))),
    large(),
  );
  expect(state).toBe('completed');
  expect(seen).toEqual(Array(13).fill(observe(large())));
});

test('a condition in a long iteration clones a large input, though it has one attempt', async () => {
  let passed = 0;
  const flow = defineWorkflow({
    name: 'flow',
    data: (_: Input) => ({}),
    steps: (w) => [
      w.iterate(
        'rounds',
        () => range(13),
        (w) => [
          w.condition('whole', (ctx) => structuredClone(ctx.input).list.length === LENGTH, {
            whenTrue: [w.step('count', () => passed++)],
          }),
        ],
      ),
    ],
  });
  expect((await runTask(flow, large())).state).toBe('completed');
  expect(passed).toBe(13);
});
