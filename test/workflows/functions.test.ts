import { setTimeout as delay } from 'node:timers/promises';
import { deferred } from '@drover/core';
import { defineTask, defineWorkflow, DroverError, PermanentError } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { aborted } from '../support/fleet.js';
import { onCommit, withJournal } from './interference.js';

const define = (run, options = {}) => defineWorkflow({ name: 'function', ...options, run });
const run = (code, options = {}) => runTask(define(code), undefined, options);
const refuse = (message = 'declined') => Promise.reject(new PermanentError(message));
const statuses = ({ trace }) => trace.map(({ path, status }) => `${path} ${status}`);

/** Yields the undisturbed run, and then one for each moment at which a commit can be cut short. */
async function* withEveryCrash(start) {
  let commits = 0;
  yield await start([
    onCommit(() => {
      commits++;
    }),
  ]);
  expect(commits).toBeGreaterThan(1);
  for (let at = 0; at < commits; at++) {
    for (const when of ['before', 'after'] as const) {
      let count = 0;
      yield await start([onCommit(() => (count++ === at ? when : undefined))]);
    }
  }
}

describe('results', () => {
  test('a step runs once, and each pass gets its result with Dates and Buffers', async () => {
    const value = { at: new Date(5), bytes: Buffer.from('hi'), tags: new Set(['a']), big: 1n };
    const [calls, seen] = [[], []] as unknown[][];
    const { result, elapsed } = await run(async (_, flow) => {
      seen.push(await flow.step('make', () => (calls.push('make'), value)));
      await flow.sleep('rest', '3d');
      return flow.step('use', () => 'done');
    });
    expect({ result, elapsed, calls, seen }).toEqual({
      result: 'done',
      elapsed: 3 * 86_400_000,
      calls: ['make'],
      seen: [value, value],
    });
    expect(seen[0]).not.toBe(value);
  });

  test('the first pass gets results and errors as they come back from the store', async () => {
    class Declined extends Error {
      override name = 'Declined';
      code = 'card';
    }
    const seen: unknown[] = [];
    await run(async (_, flow) => {
      const error = await flow
        .step('charge', () => Promise.reject(new Declined('no')), { attempts: 1 })
        .catch((e) => e);
      const late = await flow.waitFor('approval', { timeout: '1h' }).catch((e) => e);
      seen.push([
        error instanceof Declined,
        error.name,
        error.code,
        error.message,
        late instanceof DroverError,
        late.code,
      ]);
      await flow.sleep('rest', '1h');
    });
    expect(seen).toEqual(Array(2).fill([false, 'Declined', 'card', 'no', true, 'TIMEOUT']));
  });

  test('what the function does to a result or its input reaches no later pass', async () => {
    const workflow = define(async (input, flow) => {
      const list = await flow.step('list', () => [1]);
      list.push(2);
      input.push(2);
      await flow.sleep('rest', '1h');
      return [list, input];
    });
    expect((await runTask(workflow, [1])).result).toEqual([
      [1, 2],
      [1, 2],
    ]);
  });

  test('a step has its attempts and one idempotency key, and rests between them', async () => {
    const keys = new Set();
    const flaky = (ctx) => (keys.add(ctx.idempotencyKey), ctx.attempt < 3 ? Promise.reject(new Error('busy')) : 'ok');
    const report = await run((_, flow) => flow.step('flaky', flaky, { backoff: () => 3_600_000 }));
    expect(report).toMatchObject({ result: 'ok', elapsed: 7_200_000 });
    expect(statuses(report)).toEqual(['flaky retrying', 'flaky retrying', 'flaky completed']);
    expect(keys.size).toBe(1);
  });

  test('a result that cannot be stored fails its step at once', async () => {
    let calls = 0;
    const { error } = await run((_, flow) => flow.step('big', () => (calls++, 'x'.repeat(5000))), {
      maxDataSize: 2000,
    });
    expect(error).toMatchObject({ code: 'TOO_LARGE', message: expect.stringContaining('The result of step "big"') });
    expect(calls).toBe(1);
  });

  test('schemas make the input, the signals and the result, and a result that is refused undoes the run', async () => {
    const undone: unknown[] = [];
    const workflow = defineWorkflow({
      name: 'typed',
      input: z.string().transform(Number),
      output: z.number().max(10).transform(String),
      signals: { more: z.string().transform(Number) },
      async run(input, flow) {
        await flow.step('hold', () => input, { undo: (_, held) => undone.push(held) });
        return input + (await flow.waitFor('more'));
      },
    });
    const signals = [
      { name: 'more', value: 7 },
      { name: 'more', value: '2', after: '1h' },
    ] as const;
    expect((await runTask(workflow, '3', { signals })).result).toBe('5');
    expect((await runTask(workflow, '9', { signals })).error).toMatchObject({ code: 'INVALID_INPUT' });
    expect(undone).toEqual([9]);
  });

  test('any text is a name', async () => {
    const names = ['__proto__', 'a', 'a+', 'a/0', ' \n"', '😀'.repeat(500)];
    const { result } = await run(async (_, flow) => {
      const all = await Promise.all(names.map((name) => flow.step(name, () => name, { undo: () => {} })));
      await flow.sleep('rest', '1h');
      return all;
    });
    expect(result).toEqual(names);
  });

  test('a call gets the input as it was when it was made, and a child that fails can be caught', async () => {
    const echo = defineTask({ name: 'echo', attempts: 1, run: (input: { n: number }) => input.n || refuse('zero') });
    const { result, calls } = await run(
      async (_, flow) => {
        const input = { n: 1 };
        const first = flow.call('first', echo, input);
        input.n = 0;
        const { code, cause } = await flow.call('second', echo, input).catch((error) => error);
        return [await first, code, cause.message];
      },
      { tasks: [echo] },
    );
    expect(result).toEqual([1, 'TASK_FAILED', 'zero']);
    expect(calls).toHaveLength(2);
  });
});

describe('order', () => {
  test('every pass gets concurrent results in the order in which they first settled', async () => {
    const passes: string[][] = [];
    await run(async (_, flow) => {
      const order: string[] = [];
      const slow = deferred();
      await Promise.all([
        flow.step('slow', () => slow.promise).then(() => order.push('slow')),
        (async () => {
          await flow.step('quick', () => {});
          for (let hops = 0; hops < 50; hops++) await Promise.resolve();
          order.push('quick');
          await flow.step('release', () => {});
          order.push('release');
          slow.resolve();
        })(),
      ]);
      passes.push(order);
      await flow.sleep('rest', '1h');
    });
    expect(passes).toEqual(Array(2).fill(['quick', 'release', 'slow']));
  });

  test('a race keeps its winner when the loser has settled too', async () => {
    const code = async (_, flow) => {
      const winner = await Promise.race([
        flow.sleep('long', '2h').then(() => 'long'),
        flow.sleep('short', '1h').then(() => 'short'),
      ]);
      await flow.sleep('past both', '5h');
      return winner;
    };
    for await (const { result } of withEveryCrash((middleware) => run(code, { middleware }))) {
      expect(result).toBe('short');
    }
  });

  test('the failure of a helper that is awaited only later is no unhandled rejection', async () => {
    const unhandled: unknown[] = [];
    const note = (error) => unhandled.push(error);
    process.on('unhandledRejection', note);
    onTestFinished(() => void process.off('unhandledRejection', note));
    const { result } = await run(async (_, flow) => {
      const helping = (async () =>
        await flow.step('thumbnail', () => refuse()).finally(() => flow.step('tidy', () => {})))();
      await flow.sleep('rest', '1h');
      await flow.sleep('rest more', '1h');
      return helping.catch(() => 'caught');
    });
    expect({ result, unhandled }).toEqual({ result: 'caught', unhandled: [] });
  });

  test('no catch or finally sees a suspension', async () => {
    const seen: string[] = [];
    await run(async (_, flow) => {
      try {
        await flow.sleep('one', '1h');
        await flow.sleep('two', '1h');
      } catch {
        seen.push('catch');
      } finally {
        seen.push('finally');
      }
    });
    expect(seen).toEqual(['finally']);
  });
});

describe('signals', () => {
  const approval = (value, after?) => ({ name: 'approval', value, after });
  const reminding = async (_, flow) => {
    for (let round = 0; ; round++) {
      const wait = flow.waitFor(`approval ${round}`, { signal: 'approval' });
      const value = await Promise.race([wait, flow.sleep(`patience ${round}`, '1d')]);
      if (value) return [round, value];
      await flow.sleep(`remind ${round}`, '2h');
    }
  };

  test.each([
    ['while the later one waits', '60h', 2],
    ['before the later one has begun', '25h', 1],
    ['when several have lost', '51h', 2],
  ])('a wait that lost a race does not swallow a signal that comes %s', async (_, after, round) => {
    const start = (middleware) => run(reminding, { signals: [approval('yes', after)], middleware, cancelAfter: '9d' });
    for await (const { result } of withEveryCrash(start)) expect(result).toEqual([round, 'yes']);
  });

  test('races of two signals in a loop take each once, in order', async () => {
    const signals = [1, 2, 3].flatMap((n) => ['a', 'b'].map((name) => ({ name, value: `${name}${n}` })));
    const workflow = define(
      async (_, flow) => {
        const taken: string[] = [];
        while (taken.length < 6) {
          const waits = ['a', 'b'].map((signal) => flow.waitFor(`${signal} ${taken.length}`, { signal }));
          taken.push(await Promise.race(waits));
        }
        return taken;
      },
      { signals: { a: z.string().transform((text) => `${text}!`), b: z.string() } },
    );
    for await (const { result } of withEveryCrash((middleware) => runTask(workflow, null, { signals, middleware }))) {
      expect(result.filter((text) => text[0] === 'a')).toEqual(['a1!', 'a2!', 'a3!']);
      expect(result.filter((text) => text[0] === 'b')).toEqual(['b1', 'b2', 'b3']);
    }
  });

  test('a burst of signals, after many waits have lost, is taken whole and in order', async () => {
    const code = async (_, flow) => {
      const taken: number[] = [];
      for (let round = 0; taken.length < 8; round++) {
        const wait = flow.waitFor(`next ${round}`, { signal: 'approval' });
        const value = await Promise.race([wait, flow.sleep(`idle ${round}`, '1h')]);
        if (value) taken.push(value);
        await flow.sleep(`work ${round}`, '10m');
      }
      return taken;
    };
    const burst = [1, 2, 3, 4, 5, 6, 7, 8];
    const signals = burst.map((n) => approval(n, `${345 + 3 * n}m`));
    expect((await run(code, { signals, cancelAfter: '2d' })).result).toEqual(burst);
  });

  test.each([
    ['inside an async function', (flow, wait) => Promise.race([(async () => await wait)(), flow.sleep('limit', '1h')])],
    [
      'beside other work',
      (flow, wait) =>
        Promise.all([Promise.race([wait.then(String), flow.sleep('limit', '1h')]), flow.sleep('other', '3h')]),
    ],
    ['to a promise that had settled', (_, wait, settled) => Promise.race([wait, settled])],
    [
      'because Promise.all had failed',
      (flow, wait) => Promise.all([wait, flow.step('fails', () => refuse())]).catch(() => {}),
    ],
  ])('a wait that lost %s hands its signal on', async (_, race) => {
    const code = async (_, flow) => {
      const settled = flow.step('settled', () => {});
      await settled;
      await race(flow, flow.waitFor('first', { signal: 'approval' }), settled);
      await flow.sleep('pause', '5h');
      return flow.waitFor('second', { signal: 'approval' });
    };
    expect((await run(code, { signals: [approval('yes', '2h')] })).result).toBe('yes');
  });

  test.each([
    [
      'won its race beside other work',
      async (flow, wait) => {
        const limit = flow.sleep('limit', '3h');
        const other = flow.sleep('early', '1h').then(() => flow.step('other', () => {}));
        return (await Promise.all([Promise.race([wait, limit]), other, limit]))[0];
      },
    ],
    [
      'only sets a variable',
      async (flow, wait) => {
        let note;
        void wait.then((value) => (note = value));
        await flow.step('open', () => {});
        await flow.sleep('day', '1d');
        return note;
      },
    ],
    [
      'lost a race, but has set a variable',
      async (flow, wait) => {
        let note;
        void wait.then((value) => (note = value));
        await Promise.race([wait, flow.sleep('limit', '1h')]);
        await flow.sleep('day', '1d');
        return note;
      },
    ],
    [
      'lost a race and was awaited again',
      async (flow, wait) => {
        await Promise.race([wait, flow.sleep('limit', '1h')]);
        await flow.sleep('remind', '3h');
        return await wait;
      },
    ],
  ])('a wait that %s keeps its signal', async (_, use) => {
    const code = async (_, flow) => [
      await use(flow, flow.waitFor('first', { signal: 'approval' })),
      await flow.waitFor('second', { signal: 'approval', timeout: '9d' }).catch(() => 'none'),
    ];
    expect((await run(code, { signals: [approval('yes', '2h')] })).result).toEqual(['yes', 'none']);
  });

  test('a wait that lost one race and won the next keeps its signal', async () => {
    const code = async (_, flow) => {
      const first = flow.waitFor('first', { signal: 'approval' });
      await Promise.race([first, flow.sleep('limit', '1h')]);
      await flow.sleep('remind', '2h');
      const value = await Promise.race([first, flow.sleep('grace', '1h')]);
      await flow.sleep('cool off', '1d');
      return [value, await flow.waitFor('second', { signal: 'approval', timeout: '9d' }).catch(() => 'none')];
    };
    expect((await run(code, { signals: [approval('yes', '2h')] })).result).toEqual(['yes', 'none']);
  });

  test('a wait that had its signal before the race began, and lost it all the same, hands it on', async () => {
    const code = async (_, flow) => {
      const taken: string[] = [];
      for (const round of [1, 2]) {
        const waits = ['a', 'b'].map((signal) => flow.waitFor(`${signal} ${round}`, { signal }));
        await flow.sleep(`prompt ${round}`, '1h');
        taken.push(await Promise.race(waits));
      }
      return taken;
    };
    const signals = ['a', 'b'].map((name) => ({ name, value: name, after: '30m' }));
    expect((await run(code, { signals })).result).toEqual(['a', 'b']);
  });

  test.each([1, 3])('a burst keeps its order past %i waits that have lost, while commits take time', async (losers) => {
    const burst = [1, 2, 3, 4, 5, 6, 7, 8];
    const code = async (_, flow) => {
      const taken: number[] = [];
      for (let round = 0; taken.length < burst.length; round++) {
        const wait = flow.waitFor(`next ${round}`, { signal: 'approval' });
        const value = await Promise.race([wait, flow.sleep(`idle ${round}`, '1h')]);
        if (value) taken.push(value);
      }
      return taken;
    };
    const slow = withJournal((journal) => {
      const commit = journal.commit.bind(journal);
      journal.commit = (change) => delay(2).then(() => commit(change));
    });
    const signals = burst.map((n) => approval(n, `${losers * 60 + 30}m`));
    expect((await run(code, { signals, middleware: [slow], cancelAfter: '1d' })).result).toEqual(burst);
  });

  test('many waits that keep their signals cost a few passes, not one each', async () => {
    let passes = 0;
    const code = async (_, flow) => {
      passes++;
      const vote = async (n) => (
        await flow.step(`ask ${n}`, () => {}),
        flow.waitFor(`vote ${n}`, { signal: 'approval' })
      );
      await Promise.all(Array.from({ length: 100 }, (_, n) => vote(n)));
      return flow.waitFor('last', { signal: 'approval' });
    };
    const { result } = await run(code, { signals: Array.from({ length: 101 }, (_, n) => approval(n, '1h')) });
    expect(result).toBe(100);
    expect(passes).toBeLessThan(6);
  });

  test('waits that have lost do not crowd the newest out of waitingFor', async () => {
    const { waitingFor } = await run(async (_, flow) => {
      for (let day = 0; day < 25; day++) {
        await Promise.race([flow.waitFor(`answer ${day}`, { signal: 'answer' }), flow.sleep(`day ${day}`, '1d')]);
      }
      await flow.waitFor('manager');
    });
    expect(waitingFor.at(-1)).toEqual({ path: 'manager', signal: 'manager' });
  });

  test('a wait that the function needs keeps its signal, however late that came', async () => {
    const code = async (_, flow) => {
      const first = flow.waitFor('first', { signal: 'approval' });
      const [value] = await Promise.all([first, flow.sleep('before', '1h'), flow.sleep('after', '3h')]);
      return [value, await flow.waitFor('second', { signal: 'approval' })];
    };
    expect(await run(code, { signals: [approval(1, '2h')] })).toMatchObject({
      state: 'suspended',
      position: ['second'],
    });
    expect((await run(code, { signals: [approval(1, '2h'), approval(2, '9h')] })).result).toEqual([1, 2]);
  });

  test.each([undefined, '1h'])('waits that begin together take signals in their order (after %s)', async (after) => {
    const code = (_, flow) => Promise.all([1, 2, 3].map((n) => flow.waitFor(`vote ${n}`, { signal: 'approval' })));
    expect((await run(code, { signals: [1, 2, 3].map((n) => approval(n, after)) })).result).toEqual([1, 2, 3]);
  });
});

describe('undoing', () => {
  function saga(ending) {
    const undone: unknown[] = [];
    const undo = (name) => (ctx, result) => void undone.push([name, ctx.stepCompleted, result, ctx.error?.message]);
    const code = async (_, flow) => {
      await flow.step('reserve', () => new Date(7), { undo: undo('reserve') });
      await flow.step('coupon', () => refuse('expired'), { undo: undo('coupon') }).catch(() => {});
      await flow.sleep('rest', '1h');
      await flow.step('charge', () => 'paid', { undo: undo('charge') });
      await ending(flow);
    };
    return { undone, code };
  }

  test.each([
    ['an error of its own', () => refuse('broken'), 'failed', 'broken'],
    ['a step that fails', (flow) => flow.step('ship', () => refuse('lost')), 'failed', 'lost'],
    [
      'flow.cancel',
      async (flow) => (flow.cancel('enough'), flow.step('never', () => refuse())),
      'cancelled',
      undefined,
    ],
    ['a cancellation while it waits', (flow) => flow.waitFor('approval'), 'cancelled', undefined],
  ])('%s undoes the started steps, latest first, through any crash', async (_, ending, state, message) => {
    async function start(middleware) {
      const { undone, code } = saga(ending);
      return { undone, report: await run(code, { middleware, cancelAfter: '1d' }) };
    }
    for await (const { undone, report } of withEveryCrash(start)) {
      expect(report).toMatchObject({ state, notUndone: [] });
      expect([...new Map(undone.map((entry) => [entry[0], entry])).values()]).toEqual([
        ['charge', true, 'paid', message],
        ['coupon', false, undefined, message],
        ['reserve', true, new Date(7), message],
      ]);
      expect(report.trace.some(({ path }) => path === 'never')).toBe(false);
    }
  });

  test('an undo that has to wait is found again after the wake, and one that fails needs attention', async () => {
    const { notUndone, trace } = await run(async (_, flow) => {
      await flow.step('first', () => 1, { undo: (ctx) => ctx.attempt > 1 || Promise.reject(new Error('busy')) });
      await flow.step('second', () => 2, { undo: { run: () => Promise.reject(new Error('down')), attempts: 2 } });
      throw new Error('broken');
    });
    expect(notUndone).toEqual(['second: down']);
    expect(trace.at(-1)).toMatchObject({ path: 'first', status: 'undone', attempts: 2 });
  });

  test('a running step is aborted and awaited before any undo', async () => {
    const events: string[] = [];
    await run(async (_, flow) => {
      const slow = async (ctx) => (await aborted(ctx.signal), await delay(5), events.push('slow ends'), refuse());
      await Promise.all([
        flow.step('slow', slow, { undo: () => events.push('undo slow') }),
        flow.step('fails', () => refuse(), { undo: () => events.push('undo fails') }),
      ]);
    });
    expect(events).toEqual(['slow ends', 'undo fails', 'undo slow']);
  });

  test('when the function returns, steps are aborted, waits dropped and calls cancelled, and nothing is undone', async () => {
    const child = defineWorkflow({ name: 'child', steps: (w) => [w.waitFor('never')] });
    const events: string[] = [];
    const report = await run(
      async (_, flow) => {
        void flow.call('child', child);
        void flow.waitFor('approval', { timeout: '9d' });
        await flow.sleep('rest', '1h');
        void flow.step('last', (ctx) => aborted(ctx.signal).then(() => events.push('aborted')), {
          undo: () => events.push('undo'),
        });
        return 'done';
      },
      { tasks: [child] },
    );
    expect(report).toMatchObject({ result: 'done', elapsed: 3_600_000, position: [], calls: [{ state: 'cancelled' }] });
    expect(events).toEqual(['aborted']);
    expect(statuses(report).sort()).toEqual([
      'approval cancelled',
      'child cancelled',
      'last completed',
      'rest completed',
    ]);
  });
});

describe('changed code', () => {
  /** Runs `before` in the first turn, and `after` in all the others. */
  function deploy(before, after, options = {}) {
    let turns = 0;
    const middleware = [(ctx, next) => (ctx.task === 'function' && turns++, next())];
    return run((input, flow) => (turns === 1 ? before : after)(input, flow), { ...options, middleware });
  }

  test('a new name runs, a removed one is ignored, and one that moved keeps its result', async () => {
    const ran: string[] = [];
    const step = (flow, name) => flow.step(name, () => (ran.push(name), name));
    const { result } = await deploy(
      async (_, flow) => [
        await step(flow, 'a'),
        await step(flow, 'gone'),
        await step(flow, 'b'),
        await flow.sleep('z', 5e6),
      ],
      async (_, flow) => [
        await step(flow, 'new'),
        await step(flow, 'b'),
        await flow.sleep('z', 1),
        await step(flow, 'a'),
      ],
    );
    expect({ result, ran }).toEqual({ result: ['new', 'b', undefined, 'a'], ran: ['a', 'gone', 'b', 'new'] });
  });

  test('a call that is no longer made is cancelled at the end', async () => {
    const child = defineWorkflow({ name: 'child', steps: (w) => [w.waitFor('never')] });
    const report = await deploy(
      (_, flow) => Promise.all([flow.call('child', child), flow.sleep('rest', '1h')]),
      () => 'done',
      { tasks: [child] },
    );
    expect(report).toMatchObject({ result: 'done', calls: [{ state: 'cancelled' }] });
  });

  test.each(['settled', 'open'])('a name that has %s and changed its kind stops the run', async (name) => {
    const undone: string[] = [];
    const charge = (flow) => flow.step('charge', () => {}, { undo: () => undone.push('charge') });
    const { error, notUndone } = await deploy(
      async (_, flow) => [await charge(flow), await flow.sleep('settled', 0), await flow.sleep('open', '1h')],
      async (_, flow) => [await charge(flow), await flow.step(name, () => {}).catch(() => {})],
    );
    expect(error).toMatchObject({
      code: 'INCOMPATIBLE',
      message: expect.stringContaining(`"${name}" was a flow.sleep`),
    });
    expect({ undone, notUndone }).toEqual({ undone: [], notUndone: [expect.stringMatching(/^charge: /)] });
  });

  test('an undo that is owed and gone needs attention, and the others run', async () => {
    const undone: string[] = [];
    const step = (flow, name) => flow.step(name, () => {}, { undo: () => undone.push(name) });
    const { notUndone } = await deploy(
      async (_, flow) => [await step(flow, 'kept'), await step(flow, 'gone'), await flow.sleep('rest', '1h')],
      async (_, flow) => [await step(flow, 'kept'), await refuse()],
    );
    expect({ undone, notUndone }).toEqual({
      undone: ['kept'],
      notUndone: [expect.stringMatching(/^gone: .*no longer/)],
    });
  });

  test.each([
    ['fails', (flow) => flow.step('check', () => refuse())],
    ['is waiting', (flow) => flow.waitFor('consent')],
    ['is taken apart', async (flow) => (await flow.waitFor('config')).region.name],
  ])('an undo is reached past a new step that %s', async (_, added) => {
    const undone: string[] = [];
    const old = async (_, flow) => {
      await flow.step('charge', () => 'paid', { undo: (_, result) => undone.push(result) });
      await flow.sleep('rest', '1h');
    };
    const { notUndone } = await deploy(old, async (_, flow) => (await added(flow), old(_, flow)), {
      cancelAfter: '1d',
    });
    expect({ undone, notUndone }).toEqual({ undone: ['paid'], notUndone: [] });
  });

  test('on the way to an undo, old errors and old races come out as they did', async () => {
    const child = defineWorkflow({ name: 'child', steps: (w) => [w.waitFor('never')] });
    const undone: unknown[] = [];
    const code = (isNew) => async (_, flow) => {
      const upgrade = flow.waitFor('upgrade');
      if (isNew) await flow.step('new', () => {});
      const provider = await flow.step('probe', () => refuse()).catch(() => 'backup');
      const plan = await Promise.race([upgrade.then(() => 'pro'), flow.step('quote', () => 'basic')]);
      await flow.step('charge', () => {}, { undo: () => undone.push([provider, plan]) });
      await flow.call('ship', child, undefined, { undo: () => undone.push('ship') });
    };
    const { notUndone } = await deploy(code(false), code(true), { tasks: [child], cancelAfter: '1h' });
    expect({ undone, notUndone }).toEqual({ undone: ['ship', ['backup', 'basic']], notUndone: [] });
  });

  test('a cancelled run reaches its undos past a new step, which neither runs nor gives them a false value', async () => {
    const events: unknown[] = [];
    const steps = async (flow, account) => {
      await flow.step('charge', () => 'paid', { undo: (_, result) => events.push(result) });
      await flow.step('credit', () => {}, { undo: { run: () => events.push(account.id), attempts: 1 } });
      await flow.waitFor('approval');
    };
    const { state, notUndone } = await deploy(
      (_, flow) => steps(flow, { id: 1 }),
      async (_, flow) => steps(flow, await flow.step('account', () => events.push('new step'))),
      { cancelAfter: '1h' },
    );
    expect({ state, events }).toEqual({ state: 'cancelled', events: ['paid'] });
    expect(notUndone).toEqual([expect.stringMatching(/^credit: "account" has not finished in this run/)]);
  });
});

describe('mistakes', () => {
  const step = (flow, name) => flow.step(name, () => {});

  test.each([
    [
      'a name used twice',
      async (flow) => [await step(flow, 'a'), await flow.sleep('a', 1)],
      /"a" was used twice.*item's id/,
    ],
    ['a flow call inside a step', (flow) => flow.step('outer', () => step(flow, 'in')), /inside step "outer"/],
    [
      'a flow call late inside a step',
      (flow) => flow.step('outer', async () => (await delay(1), flow.sleep('in', 1))),
      /flow.sleep\("in"\) was called inside step "outer".*outside any step/,
    ],
    ['a missing name', (flow) => flow.step(() => {}), /The name of flow.step must be/],
    ['an unknown option', (flow) => flow.step('a', () => {}, { retries: 1 }), /Unknown option "retries"/],
    [
      'a signal that is not declared',
      (flow) => flow.waitFor('aproval'),
      /waits for "aproval", but its signals are: approval/,
    ],
    [
      'a bad priority',
      (flow) => flow.call('a', defineTask({ name: 'a' }), 1, { priority: 0.5 }),
      /priority of call "a"/,
    ],
  ])('%s fails the run, and cannot be caught', async (_, mistake, message) => {
    const events: string[] = [];
    const code = async (_, flow) => {
      await flow.step('charge', () => {}, { undo: () => events.push('undo') });
      await mistake(flow).catch(() => events.push('caught'));
    };
    const { state, error } = await runTask(define(code, { signals: { approval: z.any() } }), null);
    expect({ state, events }).toEqual({ state: 'failed', events: ['undo'] });
    expect(error).toMatchObject({ code: 'INVALID_ARGUMENT', message: expect.stringMatching(message) });
  });

  test('a run has 20,000 steps, and is told what to do at the next', async () => {
    let ran = 0;
    const { error } = await run(async (_, flow) => {
      for (let count = 0; ; count++) await flow.step(`step ${count}`, () => ran++);
    });
    expect(ran).toBe(20_000);
    expect(error).toMatchObject({ code: 'TOO_LARGE', message: expect.stringMatching(/20000 steps.*flow.call/) });
  });

  test("a run's results are bounded in size too", async () => {
    let ran = 0;
    const { error } = await run(async (_, flow) => {
      for (;;) await flow.step(`step ${ran}`, () => (ran++, 'x'.repeat(8_000_000)));
    });
    expect(ran).toBe(9);
    expect(error).toMatchObject({ code: 'TOO_LARGE', message: expect.stringMatching(/64 MiB.*blobs/) });
  });

  test('ctx.data in a step says what to do instead', async () => {
    const { error } = await run((_, flow) => flow.step('a', (ctx) => ctx.data));
    expect(error?.message).toContain('Return the value from the step');
  });

  test.each([
    ['both run and steps', { run: () => {}, steps: [] }],
    ['both run and data', { run: () => {}, data: () => ({}) }],
    ['only a function can have', { output: z.string(), steps: [] }],
    ['must be a function', { run: 'code' }],
  ])('defineWorkflow says: %s', (message, options) => {
    expect(() => defineWorkflow({ name: 'w', ...options })).toThrow(message);
  });
});
