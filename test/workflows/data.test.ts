import { inspect } from 'node:util';
import { decode, defineTask, encode } from '@drover/core';
import { runTask } from '@drover/testing';
import { defineWorkflow, type StepContext } from '@drover/workflow';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onCommit } from './interference.js';

const initial = () => ({
  count: 0,
  list: [{ n: 1 }, { n: 2 }, { n: 3 }] as { n: number }[],
  record: { a: { n: 0 } } as Record<string, { n: number } | undefined>,
  map: new Map<unknown, { n: number }>([['a', { n: 0 }]]),
  set: new Set<unknown>([1]),
  date: new Date(0),
  bytes: Buffer.from([0, 0]),
  seen: [] as unknown[],
});
type Data = ReturnType<typeof initial>;
type Code = (ctx: StepContext<unknown, Data>) => unknown;

const key = (n: number) => ['a', 'b', 'constructor'][n % 3]!;
const OPERATIONS: Record<string, (data: Data, n: number) => unknown> = {
  count: (data, n) => (data.count += n),
  push: (data, n) => data.list.push({ n }, { n: -n - 1 }),
  extend: (data, n) => (data.list[data.list.length] = { n }),
  pop: (data) => data.list.pop(),
  shift: (data) => data.list.shift(),
  unshift: (data, n) => data.list.unshift({ n }),
  splice: (data, n) => data.list.splice(n % 3, 1, { n }, { n }),
  sort: (data) => data.list.sort((a, b) => b.n - a.n),
  truncate: (data, n) => (data.list.length = Math.min(n, data.list.length)),
  filter: (data, n) => (data.list = data.list.filter((item) => item.n !== n)),
  bump: (data) => data.list.forEach((item) => item.n++),
  put: (data, n) => (data.record[key(n)] = { n }),
  drop: (data, n) => delete data.record[key(n)],
  deep: (data) => Object.values(data.record).forEach((item) => item && item.n++),
  spread: (data, n) => (data.record = { ...data.record, z: { n } }),
  mapSet: (data, n) => data.map.set(n % 2 ? key(n) : n, { n }),
  mapDelete: (data, n) => data.map.delete(key(n)),
  mapDeep: (data) => data.map.forEach((item) => item.n++),
  mapObjectKey: (data, n) => data.map.set({ n }, { n }),
  changeKeys: (data) => [...data.map.keys(), ...data.set].forEach((item) => item instanceof Object && Object(item).n++),
  add: (data, n) => data.set.add(n).add({ n }),
  remove: (data, n) => data.set.delete(n),
  clear: (data) => data.set.clear(),
  date: (data, n) => data.date.setUTCFullYear(2000 + n),
  bytes: (data, n) => (data.bytes[n % 2] = n),
  look: (data, n) =>
    data.seen.push(
      data.map.size,
      data.set.size,
      data.set.has(n),
      'b' in data.record,
      JSON.stringify([data.list, data.record, [...data.map], [...data.set]]),
    ),
};

test('ctx.data behaves as the plain value would, and a failed attempt leaves no mark', async () => {
  const operation = fc.tuple(fc.constantFrom(...Object.keys(OPERATIONS)), fc.nat(5));
  const steps = fc.array(fc.array(operation, { maxLength: 8 }), { maxLength: 8 });
  const property = fc.asyncProperty(steps, async (script) => {
    const play = (data: Data, index: number) => script[index]!.forEach(([name, n]) => OPERATIONS[name]!(data, n));
    const workflow = defineWorkflow({
      name: 'data',
      data: initial,
      steps: (w) =>
        script.map((_, index) =>
          w.step(`s${index}`, (ctx) => {
            play(ctx.data, index);
            if (index % 3 === 0) ctx.update((data) => data.count++);
            if (index % 2 === 0 && ctx.attempt === 1) throw new Error('Read it all back.');
          }),
        ),
    });
    const expected = initial();
    script.forEach((_, index) => (play(expected, index), index % 3 === 0 && expected.count++));
    const { result, error } = await runTask(workflow);
    expect(error).toBeUndefined();
    expect(inspect(result, { depth: 9 })).toBe(inspect(decode(encode(expected)), { depth: 9 }));
  });
  await fc.assert(property, { seed: 4, numRuns: 300 });
});

const inOneStep = (code: Code) =>
  runTask(defineWorkflow({ name: 'one', data: initial, steps: (w) => [w.step('only', code)] }));

test('it prints and compares as its content, and can be replaced whole', async () => {
  const run = await inOneStep((ctx) => {
    expect(inspect(ctx.data, { depth: 9 })).toBe(inspect(initial(), { depth: 9 }));
    expect(ctx.data.list).toEqual(initial().list);
    ctx.data.record['__proto__'] = { n: 7 };
    ctx.data = { ...ctx.data, count: 9 };
  });
  expect(run.error).toBeUndefined();
  expect(run.result?.count).toBe(9);
  expect(Object.keys(run.result!.record)).toEqual(['a', '__proto__']);
});

test('a change to an object in a Set is stored, and only if its attempt succeeds', async () => {
  const bump = (set: Set<{ n: number }>) => set.forEach((item) => item.n++);
  const workflow = defineWorkflow({
    name: 'set',
    data: () => new Set([{ n: 0 }]),
    steps: (w) => [
      w.step('kept', (ctx) => bump(ctx.data)),
      w.sleep('reload', '1s'),
      w.compensated('block', {
        steps: [w.step('lost', (ctx) => (bump(ctx.data), bump(ctx.data), Promise.reject(new Error('no'))))],
        recover: true,
      }),
    ],
  });
  expect((await runTask(workflow)).result).toEqual(new Set([{ n: 1 }]));
});

test('it can be handed to enqueue, checkpoint and call', async () => {
  const echo = defineTask({ name: 'echo', run: (input: unknown) => input });
  const workflow = defineWorkflow({
    name: 'hand',
    data: initial,
    steps: (w) => [
      w.step('send', async (ctx) => {
        await ctx.producer.enqueue(echo, ctx.data);
        await ctx.checkpoint.set({ ...ctx.data });
        expect(await ctx.checkpoint.get()).toEqual(initial());
      }),
      w.call('echo', echo, (ctx) => ctx.data),
    ],
  });
  const { error, enqueued, calls } = await runTask(workflow, undefined, { tasks: [echo] });
  expect(error).toBeUndefined();
  expect([enqueued[0]?.input, calls[0]?.result]).toEqual([initial(), initial()]);
});

test('structuredClone is pointed to ctx.snapshot, which gives a plain copy', async () => {
  expect((await inOneStep((ctx) => structuredClone(ctx.data.map))).error?.message).toContain('ctx.snapshot()');
  const run = await inOneStep((ctx) => {
    ctx.data.count = 1;
    ctx.snapshot().list.pop();
    expect(structuredClone(ctx.snapshot())).toMatchObject({ count: 1, map: initial().map, date: new Date(0) });
  });
  expect(run.result).toEqual({ ...initial(), count: 1 });
});

test('an async function is refused by ctx.update, since what it did later would be lost', async () => {
  const change = (): unknown => Promise.reject(new Error('unheard'));
  const run = await inOneStep((ctx) => ctx.update(change));
  expect(run.error).toMatchObject({ code: 'INVALID_ARGUMENT', message: expect.stringContaining('ctx.update') });
});

test('a value that cannot be stored fails the step at once, by its place', async () => {
  const run = await inOneStep((ctx) => Object.assign(ctx.data.record, { callback() {} }));
  expect(run.error?.message).toMatch(/^ctx\.data\.record\.callback is a function/);
  expect(run.trace).toMatchObject([{ status: 'failed', attempts: 1 }]);
});

test('a higher maxDataSize holds for the data, a collection, a checkpoint and a call', async () => {
  const large = 'x'.repeat(9 * 2 ** 20);
  const measure = defineTask({ name: 'measure', run: (text: string) => text.length });
  const workflow = defineWorkflow({
    name: 'large',
    data: () => ({ text: large }),
    steps: (w) => [
      w.step('change', (ctx) => ctx.checkpoint.set((ctx.data.text += 'y'))),
      w.iterate('each', 'data', [w.call('measure', measure, (ctx) => ctx.currentIteration as string)]),
    ],
  });
  const run = await runTask(workflow, undefined, { tasks: [measure], maxDataSize: 10 * 2 ** 20 });
  expect([run.error, run.calls[0]?.result]).toEqual([undefined, large.length + 1]);
});

/** The second branch runs an hour after the first, on what it reads back from the journal. */
const oneThenOther = (first: Code, second: Code) =>
  runTask(
    defineWorkflow({
      name: 'fork',
      data: initial,
      steps: (w) => [
        w.parallel('both', [
          // The padding forces a snapshot, which has to remember who wrote what.
          [w.step('first', first), w.step('pad', (ctx) => ctx.data.seen.push('x'.repeat(5000)))],
          [w.sleep('later', '1h'), w.step('second', second)],
        ]),
      ],
    }),
  );

/** Both branches have made their changes before either returns. */
function together(first: Code, second: Code) {
  const waiting: (() => void)[] = [];
  const meet =
    (code: Code): Code =>
    (ctx) => {
      code(ctx);
      return new Promise<void>((resolve) => waiting.push(resolve) === 2 && waiting.forEach((go) => go()));
    };
  return runTask(
    defineWorkflow({
      name: 'fork',
      data: initial,
      steps: (w) => [w.parallel('both', [[w.step('first', meet(first))], [w.step('second', meet(second))]])],
    }),
  );
}

test.each([oneThenOther, together])('branches merge changes to different places (%#)', async (fork) => {
  const change =
    (name: string, n: number): Code =>
    (ctx) => {
      ctx.data.record[name] = { n };
      ctx.data.list.push({ n });
      ctx.data.map.set(name, { n });
      ctx.data.set.add('both');
      ctx.data.list[n]!.n = 0;
      ctx.update((data) => (data.count += n));
    };
  const { result, error } = await fork(change('x', 1), change('y', 2));
  expect(error).toBeUndefined();
  expect(result).toMatchObject({ count: 3, record: { x: { n: 1 }, y: { n: 2 } } });
  expect(result?.list.map(({ n }) => n)).toEqual([1, 0, 0, 1, 2]);
  expect([result?.map.size, result?.set.size]).toEqual([3, 2]);
});

test.each<[string, Code, Code]>([
  ['one value', (ctx) => (ctx.data.count = 1), (ctx) => (ctx.data.count = 2)],
  ['what holds a changed value', (ctx) => (ctx.data.record.b = { n: 1 }), (ctx) => (ctx.data.record = {})],
  ['a part of a new value', (ctx) => (ctx.data.record.a = { n: 1 }), (ctx) => (ctx.data.record.a!.n = 2)],
  ['an array that has grown', (ctx) => ctx.data.list.push({ n: 1 }), (ctx) => (ctx.data.list = [])],
  ['a Map that has changed', (ctx) => ctx.data.map.set('a', { n: 1 }), (ctx) => (ctx.data.map = new Map())],
])('a branch may not overwrite %s', async (_, first, second) => {
  for (const fork of [oneThenOther, together]) {
    expect((await fork(first, second)).error).toMatchObject({
      code: 'CONFLICT',
      message: expect.stringContaining('ctx.data.'),
    });
  }
});

test('a branch may build on a change that it has read, and not on a stale value', async () => {
  const count: Code = (ctx) => ctx.data.count++;
  expect((await oneThenOther(count, count)).result?.count).toBe(2);
  expect((await together(count, count)).error?.message).toMatch(/also changed ctx\.data\.count/);
});

test('an iteration writes in proportion to its length, and keeps no history', async () => {
  async function written(length: number) {
    let size = 0;
    const keys = new Set<string>();
    const meter = onCommit(({ set = [], remove = [] }) => {
      for (const [key, value] of set) {
        keys.add(key);
        size += value.length;
      }
      for (const key of remove) keys.delete(key);
    });
    const workflow = defineWorkflow({
      name: 'long',
      data: () => ({ squares: [] as number[] }),
      steps: (w) => [
        w.iterate(
          'all',
          () => Array.from({ length }, (_, n) => n % 10),
          (w) => [w.step('square', (ctx) => ctx.data.squares.push(ctx.currentIteration ** 2))],
        ),
      ],
    });
    const { result } = await runTask(workflow, undefined, { middleware: [meter] });
    expect(result?.squares).toHaveLength(length);
    expect(keys.size).toBeLessThan(1000);
    return size;
  }
  expect((await written(10_000)) / (await written(1000))).toBeLessThan(12);
});
