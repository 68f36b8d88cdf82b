import { createAdmin, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { aborted, reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();

/** What the steps of one run have done. Those named in `broken` fail. */
function world(...broken: string[]) {
  const calls: string[] = [];
  const keys: Record<string, string[]> = {};
  const work = (name: string) => (ctx) => {
    calls.push(name);
    (keys[name] ??= []).push(ctx.idempotencyKey);
    if (broken.includes(name)) throw new Error(`${name} is down`);
    return name;
  };
  const undo = (name: string) => (ctx) => {
    calls.push(`undo ${name}`);
    (keys[`undone ${name}`] ??= []).push(ctx.stepIdempotencyKey);
  };
  return { calls, keys, work, undo, mend: () => broken.shift() };
}

async function fail(workflow, { tasks = [], signals = [] } = {}) {
  const admin = createAdmin({ ...fleet.redis.options, timeout: '30s' });
  onTestFinished(() => admin.close());
  const { producer } = admin;
  const id = await producer.enqueue(workflow);
  for (const name of signals) await producer.signal(id, name, 'yes');
  await fleet.worker({ tasks: [workflow, ...tasks] });
  await reaches(producer, id, 'failed');
  const goOn = async () => (await admin.tasks.retryStep(id), producer.result(id));
  return { admin, producer, id, goOn };
}

/** The same list of steps in either form. Each is its type, its name and that type's arguments. */
const FORMS = {
  function: (steps) =>
    defineWorkflow({
      name: 'run',
      async run(_, flow) {
        const start = ([type, ...rest]) => (type === 'all' ? Promise.all(rest.map(start)) : flow[type](...rest));
        for (const step of steps) await start(step);
      },
    }),
  nodes: (steps) =>
    defineWorkflow({
      name: 'run',
      steps(w) {
        const toNode = ([type, ...rest]) =>
          type === 'all'
            ? w.parallel(
                'all',
                rest.map((step) => [toNode(step)]),
              )
            : w[type](...rest);
        return steps.map(toNode);
      },
    }),
};
const ONCE = { attempts: 1 };

describe.each(Object.entries(FORMS))('retryStep, for %s,', (_, define) => {
  test('keeps earlier results and signals, and gives the step fresh attempts under its old key', async () => {
    const { calls, keys, work, mend } = world('publish');
    const steps = [
      ['step', 'draft', work('draft')],
      ['waitFor', 'approval'],
      ['step', 'publish', work('publish'), { attempts: 2, backoff: 1 }],
      ['waitFor', 'early'],
    ];
    const { goOn } = await fail(define(steps), { signals: ['early', 'approval'] });
    await expect(goOn()).rejects.toThrow('publish is down');
    mend();
    await goOn();
    expect(calls).toEqual(['draft', ...Array(5).fill('publish')]);
    expect(new Set(keys.publish).size).toBe(1);
  });

  test('gives a step that was undone a new key each time, which its undo is told', async () => {
    const { calls, keys, work, undo, mend } = world('charge');
    const { goOn } = await fail(define([['step', 'charge', work('charge'), { ...ONCE, undo: undo('charge') }]]));
    await expect(goOn()).rejects.toThrow('charge is down');
    mend();
    await goOn();
    expect(calls).toEqual(['charge', 'undo charge', 'charge', 'undo charge', 'charge']);
    expect(new Set(keys.charge).size).toBe(3);
    expect(keys['undone charge']).toEqual(keys.charge.slice(0, 2));
  });

  test('keeps the checkpoint of a step that was not undone', async () => {
    const seen: unknown[] = [];
    async function upload(ctx) {
      seen.push(await ctx.checkpoint.get());
      await ctx.checkpoint.set(7);
      if (seen.length === 1) throw new PermanentError('down');
    }
    await (await fail(define([['step', 'upload', upload]]))).goOn();
    expect(seen).toEqual([undefined, 7]);
  });

  test('gives a failed call a new child', async () => {
    const children: string[] = [];
    const run = (_, ctx) => children.push(ctx.id) > 1 || Promise.reject(new Error('down'));
    const child = defineTask({ name: 'child', attempts: 1, run });
    await (await fail(define([['call', 'child', child]]), { tasks: [child] })).goOn();
    expect(new Set(children).size).toBe(2);
  });

  test('gives a wait a new deadline', async () => {
    const { admin, producer, id } = await fail(define([['waitFor', 'approval', { timeout: 200 }]]));
    await admin.tasks.retryStep(id);
    const { trace } = await reaches(producer, id, 'failed');
    const [first, second] = trace.filter(({ path }) => path === 'approval');
    expect(second.startedAt).toBeGreaterThanOrEqual(first.finishedAt);
    expect(second.finishedAt - second.startedAt).toBeGreaterThanOrEqual(200);
  });

  test('runs again what was halted beside the step, and not what had finished', async () => {
    const { calls, keys, work, undo, mend } = world('fails');
    const halted = async (ctx) => {
      work('halted')(ctx);
      if (keys.halted.length === 1) throw await aborted(ctx.signal);
    };
    const late = (ctx) =>
      expect
        .poll(() => calls)
        .toContain('halted')
        .then(() => work('fails')(ctx));
    const steps = [
      ['step', 'finished', work('finished')],
      ['step', 'halted', halted, { undo: undo('halted') }],
      ['step', 'fails', late, ONCE],
    ];
    const { goOn } = await fail(define([['all', ...steps]]));
    mend();
    await goOn();
    expect(calls.splice(0, 4)).toEqual(['finished', 'halted', 'fails', 'undo halted']);
    expect(calls.sort()).toEqual(['fails', 'halted']);
    expect(new Set(keys.halted).size).toBe(2);
  });

  test('is refused once an earlier step has been undone, and a plain retry starts over', async () => {
    const { calls, work, undo, mend } = world('ship');
    const steps = [
      ['step', 'charge', work('charge'), { undo: undo('charge') }],
      ['step', 'ship', work('ship'), ONCE],
    ];
    const { admin, producer, id, goOn } = await fail(define(steps));
    await expect(goOn()).rejects.toMatchObject({
      code: 'CONFLICT',
      message: expect.stringContaining('the earlier step "charge" has been undone'),
    });
    mend();
    await admin.tasks.retry(id);
    await producer.result(id);
    expect(calls).toEqual(['charge', 'ship', 'undo charge', 'charge', 'ship']);
  });
});

describe('retryStep, for a function,', () => {
  const define = (run) => defineWorkflow({ name: 'run', run });

  test('lets a failure stand that the function got past, and forgets the one that it threw again', async () => {
    const { calls, work, mend } = world('publish', 'optional');
    const { goOn } = await fail(
      define(async (_, flow) => {
        const extra = await flow.step('optional', work('optional'), ONCE).catch(() => 'none');
        try {
          return [extra, await flow.step('publish', work('publish'), ONCE)];
        } catch (cause) {
          await flow.sleep('pause', 1);
          throw new Error('Not published.', { cause });
        }
      }),
    );
    mend();
    expect(await goOn()).toEqual(['none', 'publish']);
    expect(calls).toEqual(['optional', 'publish', 'publish']);
  });

  test('is refused once a step has reacted to the failure, but not for one that only came after it', async () => {
    const { calls, work, mend } = world('ship');
    const reacting = await fail(
      defineWorkflow({
        name: 'reacting',
        queue: 'reacting',
        run: (_, flow) => flow.step('ship', work('ship'), ONCE).finally(() => flow.step('refund', work('refund'))),
      }),
    );
    await expect(reacting.goOn()).rejects.toThrow('went on from the failure to the step "refund"');

    calls.length = 0;
    const unrelated = await fail(
      define(async (_, flow) => {
        const shipping = flow.step('ship', work('ship'), ONCE);
        await flow.sleep('pause', 50);
        await flow.step('invoice', work('invoice'));
        await shipping;
      }),
    );
    mend();
    await unrelated.goOn();
    expect(calls).toEqual(['ship', 'invoice', 'ship']);
  });

  test.each([
    ['failed, and its error was swallowed', (flow, work) => flow.step('refund', work('refund'), ONCE).catch(() => {})],
    [
      'was still running',
      (flow) => Promise.race([flow.step('refund', (ctx) => aborted(ctx.signal)), flow.sleep('limit', 20)]),
    ],
  ])('is refused also if the reacting step %s', async (_, refund) => {
    const { work } = world('ship', 'refund');
    const { goOn } = await fail(
      define((_, flow) => flow.step('ship', work('ship'), ONCE).finally(() => refund(flow, work))),
    );
    await expect(goOn()).rejects.toThrow('to the step "refund"');
  });

  test('forgets a failure that only ended its own branch, though the error does not name it', async () => {
    const { calls, work, mend } = world('fetch a', 'optional');
    const { goOn } = await fail(
      define(async (_, flow) => {
        const copy = async (name) => {
          await flow.step(`fetch ${name}`, work(`fetch ${name}`), ONCE);
          await flow.step(`store ${name}`, work(`store ${name}`));
        };
        await Promise.allSettled([flow.step('optional', work('optional'), ONCE), flow.sleep('pause', 50)]);
        const outcomes = await Promise.allSettled([copy('a'), copy('b')]);
        if (outcomes.some(({ status }) => status === 'rejected')) throw new Error('Not all were copied.');
      }),
    );
    mend();
    await goOn();
    expect(calls).toEqual(['optional', 'fetch a', 'fetch b', 'store b', 'fetch a', 'store a']);
  });

  test('starts anew a sleep that was the deadline of the step', async () => {
    let calls = 0;
    const work = (ctx) => (calls++ === 0 ? Promise.reject(new Error('down')) : aborted(ctx.signal));
    const { admin, producer, id } = await fail(
      define((_, flow) => Promise.race([flow.step('work', work, ONCE), flow.sleep('limit', '1h')])),
    );
    const { finishedAt } = await producer.get(id);
    await admin.tasks.retryStep(id);
    await expect.poll(async () => (await producer.get(id)).waitingFor).toHaveLength(1);
    const [{ until }] = (await producer.get(id)).waitingFor;
    expect(until - finishedAt).toBeGreaterThanOrEqual(3_600_000);
  });

  test('goes on after a fault in the function itself has been mended', async () => {
    const { calls, work } = world();
    let isMended = false;
    const { goOn } = await fail(
      define(async (_, flow) => {
        const draft = await flow.step('draft', work('draft'));
        return isMended ? draft : draft.missing.length;
      }),
    );
    isMended = true;
    expect([await goOn(), calls]).toEqual(['draft', ['draft']]);
  });
});

describe('retryStep, for nodes,', () => {
  test('goes on inside a condition, a loop and a concurrent iteration, with the data as it was', async () => {
    const { calls, work, mend } = world('1/c');
    const workflow = defineWorkflow({
      name: 'run',
      data: () => ({ round: 0, done: [] as string[] }),
      steps: (w) => {
        const each = w.step(
          'each',
          (ctx) => {
            const name = work(`${ctx.data.round}/${String(ctx.currentIteration)}`)(ctx);
            ctx.update((data) => data.done.push(name));
          },
          ONCE,
        );
        const items = w.iterate('items', () => (calls.push('list'), ['a', 'b', 'c', 'd']), [each], { concurrency: 2 });
        const rounds = w.loop('rounds', (ctx) => ctx.data.round < 2, [
          items,
          w.step('next', (ctx) => ctx.data.round++),
        ]);
        return [w.condition('once', () => calls.push('test') === 1, { whenTrue: [rounds] })];
      },
    });
    const { goOn } = await fail(workflow);
    mend();
    const all = ['0/a', '0/b', '0/c', '0/d', '1/a', '1/b', '1/c', '1/d'];
    expect((await goOn()).done.sort()).toEqual(all);
    expect(calls.sort()).toEqual([...all, '1/c', 'list', 'list', 'test'].sort());
  });

  test.each([
    ['leaves the run to any release again', undefined, 1],
    ['keeps the run from the first release if a step has a new key', () => {}, 2],
  ])('%s', async (_, undo, format) => {
    const { work, mend } = world('charge');
    const { admin, producer, id } = await fail(
      FORMS.nodes([
        ['step', 'charge', work('charge'), { ...ONCE, undo }],
        ['waitFor', 'approval'],
      ]),
    );
    mend();
    await admin.tasks.retryStep(id);
    await reaches(producer, id, 'suspended');
    const header = await fleet.redis.client.hget(`${fleet.redis.namespace}:{default}:${id}`, 'j:run');
    expect(JSON.parse(header).format).toBe(format);
  });

  test('is refused once a compensation has run, but not for one that its block recovered by', async () => {
    const { calls, work, undo, mend } = world('ship', 'optional');
    const ship = (w) => w.step('ship', work('ship'), ONCE);
    const compensation = (w) => [w.step('apologize', work('apologize'))];
    const compensated = await fail(
      defineWorkflow({ name: 'compensated', queue: 'a', steps: (w) => [ship(w)], compensation }),
    );
    await expect(compensated.goOn()).rejects.toThrow('the compensation of the workflow has run');

    const steps = (w) => [w.step('hold', work('hold'), { undo: undo('hold') }), w.step('try', work('optional'), ONCE)];
    const recovered = await fail(
      defineWorkflow({
        name: 'run',
        steps: (w) => [w.compensated('block', { steps, compensation, recover: true }), ship(w)],
      }),
    );
    mend();
    calls.length = 0;
    await recovered.goOn();
    expect(calls).toEqual(['ship']);
  });
});
