import { once } from 'node:events';
import { defineTask, PermanentError, RetryError, type AnyTask } from '@drover/core';
import { runTask, type RunTaskOptions } from '@drover/testing';
import { defineWorkflow, type NodeList, type WorkflowBuilder } from '@drover/workflow';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { onCommit, withJournal } from './interference.js';

const HOUR = 3_600_000;
type Steps = NodeList<WorkflowBuilder>;

const run = (steps: Steps, options?: RunTaskOptions, input?: unknown) =>
  runTask(defineWorkflow({ name: 'flow', steps }), input, options);
const fail = (message: string) => () => {
  throw new PermanentError(message);
};
/** A step that logs its name, and `undo` and its name when it is undone. */
const booked = (w: WorkflowBuilder, name: string) =>
  w.step(name, (ctx) => ctx.log(name), { undo: (ctx) => ctx.log(`undo ${name}`) });
const said = (w: WorkflowBuilder, name: string) => w.step(name, (ctx) => ctx.log(`${name}: ${ctx.error?.message}`));

describe('step', () => {
  test('has three attempts under one key, and its undo ten under another', async () => {
    const keys: string[] = [];
    const refuse = (ctx: { idempotencyKey: string }) => {
      keys.push(ctx.idempotencyKey);
      throw Object.assign(new TypeError('declined'), { code: 'E_CARD' });
    };
    const ended = await run((w) => [w.step('charge', refuse, { undo: refuse })]);
    expect(keys).toEqual([...Array(3).fill(keys[0]), ...Array(10).fill(keys[3])]);
    expect(keys[3]).not.toBe(keys[0]);
    expect(ended.error).toMatchObject({ name: 'TypeError', message: 'declined', code: 'E_CARD' });
    expect(ended.notUndone).toEqual(['charge: declined']);
  });

  test('follows its backoff, RetryError and snooze, and keeps its own checkpoint', async () => {
    const ended = await run((w) => [
      w.step(
        'a',
        async (ctx) => {
          const turn = ((await ctx.checkpoint.get<number>()) ?? 0) + 1;
          await ctx.checkpoint.set(turn);
          await ctx.log(`${turn}/${ctx.attempt}`);
          if (turn === 1) throw new Error('first');
          if (turn === 2) ctx.snooze('10h');
          if (turn === 3) throw new RetryError('later', { after: '100h' });
        },
        { backoff: (attempt) => attempt * HOUR },
      ),
      w.step('b', async (ctx) => ctx.log(String(await ctx.checkpoint.get()))),
    ]);
    expect(ended.logs).toEqual(['1/1', '2/2', '3/2', '4/3', 'undefined']);
    expect(ended.elapsed).toBe(111 * HOUR);
  });

  test('that times out is aborted and undone, and what it changes afterwards is ignored', async () => {
    const ended = await run((w) => [
      w.compensated('pay', {
        recover: true,
        steps: [
          w.step(
            'charge',
            async (ctx) => {
              if (ctx.attempt === 2) await new Promise(() => {});
              await once(ctx.signal, 'abort');
              ctx.data.late = true;
              await ctx.log(ctx.signal.reason.code);
            },
            { timeout: 20, attempts: 2, undo: (ctx) => ctx.log(`${ctx.stepCompleted} ${ctx.error?.code}`) },
          ),
        ],
      }),
    ]);
    expect(ended).toMatchObject({ state: 'completed', logs: ['TIMEOUT', 'false TIMEOUT'] });
    expect(ended.result).toEqual({});
  });

  test('that kills its worker between checkpoints fails in the end', async () => {
    let turns = 0;
    const ended = await run((w) => [w.step('leak', (ctx) => ctx.checkpoint.set(turns))], {
      middleware: [
        withJournal((journal) => (journal.crashes = turns++ === 0 ? 0 : 1)),
        onCommit(({ set }) => (set?.some(([, value]) => value.includes('checkpoint')) ? 'after' : undefined)),
      ],
    });
    expect(ended.error).toMatchObject({ code: 'PROCESS_DIED', message: expect.stringContaining('10 times') });
  });
});

describe('decisions', () => {
  test('the trace names the rule that decided, and later rules are not asked', async () => {
    const { trace } = await run((w) => {
      const [yes, no] = [w.rule('yes', async () => true), w.rule('no', () => false)];
      const tests = [
        w.all(yes, no, fail('asked')),
        w.any(no, yes, fail('asked')),
        w.not(no),
        w.rule(
          'outer',
          w.all(() => true),
        ),
      ];
      return tests.map((test, index) => w.condition(`c${index}`, test, {}));
    });
    expect(trace.map(({ decision }) => decision)).toEqual([
      { result: false, rule: 'no' },
      { result: true, rule: 'yes' },
      { result: true, rule: 'no' },
      { result: true, rule: 'outer' },
    ]);
  });

  test('a test that throws is an error, not false', async () => {
    const ended = await run((w) => [
      w.condition('c', () => Promise.reject(new Error('down')), { whenFalse: [booked(w, 'no')] }),
    ]);
    expect(ended).toMatchObject({ state: 'failed', error: { message: 'down' }, logs: [] });
  });

  test('a loop may use all its rounds, and fails past them', async () => {
    const looping = (rounds: number) =>
      run((w) => [
        w.loop(
          'poll',
          (ctx) => Number(ctx.data.n ?? 0) < rounds,
          [w.step('count', (ctx) => (ctx.data.n = Number(ctx.data.n ?? 0) + 1))],
          { maxRounds: 3 },
        ),
      ]);
    expect((await looping(3)).result).toEqual({ n: 3 });
    expect((await looping(4)).error?.message).toMatch(/"poll" still holds after 3 rounds.*maxRounds/);
  });
});

describe('iterate', () => {
  const visit = (w: WorkflowBuilder, name = 'visit') =>
    w.step(name, (ctx) => ctx.log(JSON.stringify([ctx.currentKey, ctx.currentIteration])));

  test.each([
    [
      ['x', 'y'],
      ['[0,"x"]', '[1,"y"]'],
    ],
    [new Set(['x']), ['[0,"x"]']],
    [new Map([[7, null]]), ['[7,null]']],
    [{ a: 1, b: 2 }, ['["a",1]', '["b",2]']],
    [[], []],
  ])('visits %o', async (collection, logs) => {
    const ended = await run(
      (w) => [w.iterate('each', 'input.nested[0].of', [visit(w)])],
      {},
      { nested: [{ of: collection }] },
    );
    expect(ended).toMatchObject({ state: 'completed', logs });
  });

  test('fixes its elements at the start, and restores the outer one', async () => {
    const ended = await run((w) => [
      w.step('fill', (ctx) => (ctx.data.rows = [['a'], ['b']])),
      w.iterate('rows', 'data.rows', [
        w.step('meddle', (ctx) => [ctx.data.rows, ctx.currentIteration].map((list) => (list as unknown[]).push(['z']))),
        w.iterate('cells', 'currentIteration', [w.sleep('pause', '1s'), visit(w)]),
        visit(w, 'after'),
      ]),
    ]);
    expect(ended.logs).toEqual(['[0,"a"]', '[0,["a"]]', '[0,"b"]', '[1,["b"]]']);
    expect(ended.trace).toContainEqual(
      expect.objectContaining({ node: 'rows/cells/visit', path: 'rows[1]/cells[0]/visit' }),
    );
  });

  test.each([
    [{}, /"input.order.lines" of iterate "each" leads nowhere: there is no input.order\./],
    [{ order: { lines: 'abc' } }, /"input.order.lines" of iterate "each" must be an array/],
  ])('names a path that finds no collection in %j', async (input, message) => {
    expect((await run((w) => [w.iterate('each', 'input.order.lines', [])], {}, input)).error?.message).toMatch(message);
  });

  test('keeps to its concurrency', async () => {
    const count = (change: number) => (ctx: { data: Record<string, unknown> }) => {
      ctx.data.now = Number(ctx.data.now ?? 0) + change;
      ctx.data.most = Math.max(Number(ctx.data.most ?? 0), Number(ctx.data.now));
    };
    const ended = await run((w) => [
      w.iterate(
        'each',
        () => Array(10).fill(0),
        [w.step('in', count(1)), w.sleep('work', '1h'), w.step('out', count(-1))],
        { concurrency: 3 },
      ),
    ]);
    expect(ended).toMatchObject({ result: { now: 0, most: 3 }, elapsed: 4 * HOUR });
  });
});

describe('errors', () => {
  test('each block undoes and compensates in turn, and a finished block is only undone', async () => {
    const ended = await runTask(
      defineWorkflow({
        name: 'flow',
        steps: (w) => [
          w.compensated('done', { steps: [booked(w, 'a')], compensation: [said(w, 'never')] }),
          w.compensated('inner', {
            steps: [
              booked(w, 'b'),
              w.step('c', fail('first'), { undo: (ctx) => ctx.log(`undo c ${ctx.stepCompleted}`) }),
            ],
            compensation: [w.step('broken', fail('second')), said(w, 'inner')],
          }),
          booked(w, 'successor'),
        ],
        compensation: (w) => [said(w, 'outer')],
      }),
    );
    expect(ended.logs).toEqual(['a', 'b', 'undo c false', 'undo b', 'inner: first', 'undo a', 'outer: first']);
    expect(ended).toMatchObject({ error: { message: 'first' }, notUndone: ['inner[compensation]/broken: second'] });
  });

  test('a failing branch halts the others, whose steps are undone only once they have stopped', async () => {
    const ended = await run((w) => [
      w.parallel('all', [
        [
          w.step('slow', async (ctx) => (await once(ctx.signal, 'abort'), ctx.log('slow ends')), {
            undo: (ctx) => ctx.log(`undo ${ctx.stepCompleted}`),
          }),
          booked(w, 'next'),
        ],
        [w.waitFor('never')],
        [w.sleep('briefly', 5), w.step('bad', fail('bad'))],
      ]),
    ]);
    expect(ended).toMatchObject({ error: { message: 'bad' }, logs: ['slow ends', 'undo true'] });
  });
});

describe('cancellation', () => {
  const define = (undoOnCancel: boolean) =>
    defineWorkflow({
      name: 'flow',
      undoOnCancel,
      steps: (w) => [booked(w, 'a'), booked(w, 'b'), w.sleep('long', '7d'), booked(w, 'c')],
      compensation: (w) => [said(w, 'never')],
    });

  test.each([
    [true, ['a', 'b', 'undo b', 'undo a']],
    [false, ['a', 'b']],
  ])('with undoOnCancel %s', async (undoOnCancel, logs) => {
    const ended = await runTask(define(undoOnCancel), undefined, { cancelAfter: '1h' });
    expect(ended).toMatchObject({ state: 'cancelled', logs, elapsed: HOUR });
  });

  test('ctx.cancel aborts the step and gives the reason', async () => {
    const ended = await run((w) => [
      booked(w, 'a'),
      w.step('stop', (ctx) => (ctx.cancel('fraud'), ctx.log(`${ctx.signal.aborted}`))),
    ]);
    expect(ended).toMatchObject({ state: 'cancelled', error: { message: 'fraud' }, logs: ['a', 'true', 'undo a'] });
  });

  test('does not cut a compensation short', async () => {
    const ended = await run(
      (w) => [
        booked(w, 'a'),
        w.compensated('pay', {
          recover: true,
          steps: [w.step('bad', fail('bad'))],
          compensation: [w.sleep('wait', '2h'), said(w, 'refund')],
        }),
        booked(w, 'b'),
      ],
      { cancelAfter: '1h' },
    );
    expect(ended).toMatchObject({ state: 'cancelled', logs: ['a', 'refund: bad', 'undo a'] });
  });
});

describe('waitFor', () => {
  const approval = defineWorkflow({
    name: 'flow',
    signals: { approval: z.string().transform((by) => by.toUpperCase()) },
    data: () => ({ by: [] as string[] }),
    steps: (w) => [
      w.sleep('first', '1h'),
      ...['one', 'two'].map((name) =>
        w.waitFor(name, { signal: 'approval', timeout: '3h', onSignal: (ctx, by) => ctx.data.by.push(by) }),
      ),
    ],
  });
  const send = (...values: unknown[]) => ({ signals: values.map((value) => ({ name: 'approval', value })) });

  test('takes early signals in order, and drops those that nothing could take', async () => {
    const { signals } = send('ada', 5, 'bo');
    const ended = await runTask(approval, undefined, { signals: [{ name: 'other' }, ...signals] });
    expect(ended.result).toEqual({ by: ['ADA', 'BO'] });
    expect(ended.logs).toEqual([
      expect.stringContaining('"other" was dropped'),
      expect.stringContaining('Invalid signal'),
    ]);
  });

  test('fails with TIMEOUT', async () => {
    expect(await runTask(approval, undefined, send('ada'))).toMatchObject({
      error: { code: 'TIMEOUT' },
      elapsed: 4 * HOUR,
    });
  });

  test('a run that nothing will wake reports where it is', async () => {
    const ended = await run((w) => [w.parallel('both', [[w.waitFor('a')], [w.waitFor('b')]])]);
    expect(ended).toMatchObject({ state: 'suspended', position: ['both[branch 1]/a', 'both[branch 2]/b'] });
  });
});

describe('call', () => {
  const double = defineTask({ name: 'double', input: z.number(), run: (n) => n * 2 });

  test('fans out and gathers the results', async () => {
    const workflow = defineWorkflow({
      name: 'flow',
      data: () => ({ total: 0 }),
      steps: (w) => [
        w.iterate(
          'each',
          () => [1, 2, 3, 4],
          (w) => [
            w.call('double', double, (ctx) => ctx.currentIteration, { onResult: (ctx, n) => (ctx.data.total += n) }),
          ],
          { concurrency: 4 },
        ),
      ],
    });
    const ended = await runTask(workflow, undefined, { tasks: [double] });
    expect(ended.result).toEqual({ total: 20 });
    expect(ended.calls.map(({ input }) => input)).toEqual([1, 2, 3, 4]);
  });

  test('input that the child would refuse fails the parent, and sends nothing', async () => {
    const ended = await run((w) => [w.call('double', double as AnyTask, () => 'two' as never)], { tasks: [double] });
    expect(ended).toMatchObject({ error: { code: 'INVALID_INPUT' }, calls: [] });
  });

  test('a finished call can be undone', async () => {
    const ended = await run(
      (w) => [
        w.call('double', double, () => 1, { undo: (ctx) => ctx.log(`${ctx.stepCompleted}`) }),
        w.step('bad', fail('bad')),
      ],
      { tasks: [double] },
    );
    expect(ended.logs).toEqual(['true']);
  });

  test('its undo gets the idempotency key that its input was made with', async () => {
    const charge = defineTask({ name: 'charge', run: (_key: string) => {} });
    const ended = await run(
      (w) => [
        w.call('charge', charge, (ctx) => ctx.idempotencyKey, { undo: (ctx) => ctx.log(ctx.stepIdempotencyKey) }),
        w.step('bad', fail('bad')),
      ],
      { tasks: [charge] },
    );
    expect(ended.logs).toEqual([ended.calls[0]?.input]);
  });
});
