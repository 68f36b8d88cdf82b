import { isDeepStrictEqual } from 'node:util';
import { Suspended, type RunContext } from '@drover/core';
import { defineTask, defineWorkflow, DroverError, PermanentError } from 'drovermq';
import type { Middleware, WorkflowBuilder } from 'drovermq';
import { runTask, type RunTaskOptions } from 'drovermq/testing';
import { describe, expect, test } from 'vitest';
import { withJournal } from './interference.js';

type Data = { done: unknown[] };
type Builder = WorkflowBuilder<unknown, Data>;
type Nodes = ReturnType<Builder['step']>[];
type Shape = { nodes: (w: Builder, size: number) => Nodes; options?: (size: number) => RunTaskOptions; state?: string };

const ALL = 10_000;
const range = (length: number) => Array.from({ length }, (_, index) => index);
const at = (ctx: { currentKey: unknown }) => ctx.currentKey as number;
const refuse = () => Promise.reject(new PermanentError('no'));
/** The children end one at a time, and out of order. */
const child = defineTask({
  name: 'child',
  run: (n: number, ctx) => (ctx.attempt === 1 ? Promise.reject(new Error('later')) : n),
  attempts: 2,
});
const each = (w: Builder, size: number, concurrency: number, nodes: Nodes) =>
  w.iterate('each', () => range(size).map((n) => `element ${n}`.padEnd(30)), nodes, { concurrency });
const call = (w: Builder) => w.call('call', child, at, { onResult: (ctx, n) => ctx.data.done.push(n), undo: () => {} });
const nap = (w: Builder) => w.sleep('nap', (ctx) => 1000 + ((at(ctx) * 7919) % 1009) * 1000);
const note = (w: Builder) => w.step('note', (ctx) => ctx.data.done.push(ctx.currentIteration), { undo: () => {} });
const receive = (w: Builder) => w.waitFor('go', { onSignal: (ctx, value) => ctx.data.done.push([at(ctx), value]) });
const signals = (size: number, apart: number) => ({
  signals: range(size).map((value) => ({ name: 'go', value, after: value * apart })),
});

const SHAPES: Record<string, Shape> = {
  'calls, one at a time': { nodes: (w, size) => [each(w, size, 1, [call(w)])] },
  'calls, all at once': { nodes: (w, size) => [each(w, size, ALL, [call(w)])] },
  'sleeps, all at once': { nodes: (w, size) => [each(w, size, ALL, [nap(w), note(w)])] },
  'signals, for branches that all wait': {
    nodes: (w, size) => [each(w, size, ALL, [receive(w)])],
    options: (size) => signals(size, 1000),
  },
  'signals that all came early': {
    nodes: (w, size) => [each(w, size, 1, [receive(w), nap(w)])],
    options: (size) => signals(size, 0),
  },
  'a loop': {
    nodes: (w, size) => [w.loop('loop', (ctx) => ctx.data.done.length < size, [w.sleep('nap', 5), note(w)])],
  },
  'nested iterations': {
    nodes: (w, size) => [
      each(w, size / 2, ALL, [note(w), each(w, 2, 2, [w.sleep('nap', () => 1 + Math.random() * 1e6), note(w)])]),
    ],
  },
  'blocks that recover in each branch': {
    nodes: (w, size) => [
      each(w, size, ALL, [w.compensated('try', { steps: [note(w), nap(w), w.step('fail', refuse)], recover: true })]),
    ],
  },
  'undos that have to wait, and fail': {
    nodes: (w, size) => [
      each(w, size, 1, [
        w.step('book', () => {}, { undo: { attempts: 2, run: () => Promise.reject(new Error('down')) } }),
      ]),
      w.step('fail', refuse),
    ],
    state: 'failed',
  },
};

function run({ nodes, options }: Shape, size: number, middleware: Middleware[], input?: unknown) {
  const flow = defineWorkflow({
    name: 'flow',
    data: (_: unknown): Data => ({ done: [] }),
    steps: (w) => nodes(w, size),
  });
  return runTask(flow, input, { tasks: [child], now: new Date(0), middleware, ...options?.(size) });
}

describe('at four times the size, each element reads as much of the journal', () => {
  async function readPerElement(shape: Shape, size: number) {
    let read = 0;
    const count = (entries: Map<string, string>) => {
      for (const [key, text] of entries) read += key.length + text.length;
      return entries;
    };
    const counting = withJournal((journal) => {
      const real = { ...journal };
      journal.load = () => real.load().then(count);
      journal.read = (keys) => real.read(keys).then(count);
    });
    expect((await run(shape, size, [counting])).state).toBe(shape.state ?? 'completed');
    return read / size;
  }

  test.each(Object.entries(SHAPES))('%s', { timeout: 60_000 }, async (name, shape) => {
    // A wake reads up to a hundred failed undos, which must not be most of them.
    const size = name.startsWith('undos') ? 130 : 70;
    expect(await readPerElement(shape, 4 * size)).toBeLessThan(1.5 * (await readPerElement(shape, size)));
  });
});

describe('a run that reads only a part of its journal ends as one that reads it whole', () => {
  const failAt = (w: Builder, index: number) => w.step('check', (ctx) => (at(ctx) === index ? refuse() : undefined));
  const slowUndo = (w: Builder) =>
    w.step('book', () => {}, { undo: (ctx) => (ctx.attempt === 1 ? Promise.reject(new Error('later')) : undefined) });
  const ENDINGS: Record<string, Shape> = {
    'a branch fails': { nodes: (w, size) => [each(w, size, 30, [note(w), nap(w), failAt(w, 25), call(w)])] },
    'it is cancelled amid calls': {
      nodes: (w, size) => [each(w, size, ALL, [note(w), call(w)])],
      options: () => ({ cancelAfter: 10 }),
    },
    'it is cancelled while branches compensate': {
      nodes: (w, size) => [
        each(w, size, ALL, [
          w.compensated('try', { steps: [slowUndo(w), w.step('fail', refuse)], compensation: [note(w), nap(w)] }),
        ]),
      ],
      options: () => ({ cancelAfter: '5m' }),
    },
    'signals run out': { nodes: (w, size) => [each(w, size, ALL, [receive(w)])], options: () => signals(20, 1000) },
    'more undos fail than a report shows': {
      ...SHAPES['undos that have to wait, and fail']!,
      nodes: (w) => SHAPES['undos that have to wait, and fail']!.nodes(w, 120),
    },
  };

  /** A turn that does not follow the one that left the bookmark has no use for it. */
  const losingBookmarks = (every: number) =>
    withJournal((journal) => (journal.turn += 2 * Math.floor(journal.turn / every)));

  test.each(Object.entries(ENDINGS))('%s', { timeout: 60_000 }, async (_, shape) => {
    async function outcome(every: number) {
      const { state, error, result, notUndone, trace, calls, position } = await run(shape, 45, [
        losingBookmarks(every),
      ]);
      const visits = trace.map(({ path, status }) => `${path} ${status}`).sort();
      return { state, error: error?.message, result, notUndone, visits, calls: calls.length, paths: position.length };
    }
    const whole = await outcome(1);
    expect(await outcome(Infinity)).toEqual(whole);
    expect(await outcome(7)).toEqual(whole);
  });
});

test('a process does not build on data that a failover has taken back', async () => {
  const flow = defineWorkflow({
    name: 'flow',
    data: () => ({ ballast: 'x'.repeat(5000), done: [] as string[] }),
    steps: (w) => [w.step('first', (ctx) => ctx.data.done.push('mine')), w.sleep('nap', '1h')],
  });
  const rewriting = withJournal((journal) => {
    const { read } = journal;
    const theirs = (text: string) => text.replace('mine', 'theirs').replace(/"digest":"/, '$&other');
    journal.read = async (keys) => new Map([...(await read(keys))].map(([key, text]) => [key, theirs(text)]));
  });
  expect((await runTask(flow, undefined, { middleware: [rewriting] })).result?.done).toEqual(['theirs']);
});

test('middleware can read and replace a large input at any turn, for that turn', async () => {
  const [input, seen] = [range(1000), [] as unknown[]];
  let turn = 0;
  const replacing: Middleware = (ctx, next) => {
    if (++turn === 3) seen.push(isDeepStrictEqual({ ...ctx }.input, input));
    if (turn === 5) Object.assign(ctx, { input: [-1] });
    return next();
  };
  const look = (w: Builder) => w.step('look', (ctx) => ctx.data.done.push((ctx.input as number[]).at(-1)));
  const { result } = await run({ nodes: (w, size) => [each(w, size, 1, [look(w), nap(w)])] }, 6, [replacing], input);
  expect([seen, result?.done]).toEqual([[true], [999, 999, 999, 999, -1, 999]]);
});

test('a turn ends as suspended even if a renewal crosses the suspension and finds no lease', async () => {
  const thrown: unknown[] = [];
  const crossing: Middleware = (ctx, next) => {
    const { journal, abortable } = (ctx as RunContext).port;
    const suspend = journal.suspend.bind(journal);
    journal.suspend = (...args) => suspend(...args).finally(() => abortable.abort(new DroverError('LEASE_LOST', '')));
    return next().catch((error: unknown) => thrown.push(error));
  };
  await run({ nodes: (w) => [w.waitFor('go')] }, 1, [crossing]);
  expect(thrown).toEqual([expect.any(Suspended)]);
});
