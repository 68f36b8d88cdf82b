import { deferred } from '@drover/core';
import { createAdmin, createPool, defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import type { Middleware, WaitInfo, WorkerOptions, WorkflowBuilder } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { buildFirstRelease, canBuildFirstRelease, loadRelease } from '../faults/harness/releases.js';
import { aborted, reaches, useFleet } from '../support/fleet.js';
import { fn, HOUR, NEW_YEAR, nodes } from './fixtures/waits.js';
import { onCommit } from './interference.js';

const fleet = useFleet();
const range = (length: number) => Array.from({ length }, (_, index) => index);
const byPath = (waits: WaitInfo[] = []) => waits.toSorted((a, b) => a.path.localeCompare(b.path));
const hang = ({ signal }: { signal: AbortSignal }) => aborted(signal);

function openAdmin() {
  const admin = createAdmin(fleet.redis.options);
  onTestFinished(() => admin.close());
  return admin;
}

/** Code that fails once, and then says that it has been called and stays at work. */
function secondAttempt() {
  const called = deferred();
  const work = (ctx: { attempt: number; signal: AbortSignal }) =>
    ctx.attempt === 1 ? Promise.reject(new Error('Not yet.')) : (called.resolve(), hang(ctx));
  return { work, called: called.promise };
}

async function start(workflow: Parameters<typeof runTask>[0], options: WorkerOptions = {}) {
  const producer = fleet.producer();
  const worker = await fleet.worker({ tasks: options.pools ? [] : [workflow], ...options });
  const id = await producer.enqueue(workflow, undefined);
  return { producer, worker, id, waits: async () => (await producer.get(id))?.waitingFor };
}

describe.each([
  ['nodes', nodes, (name: string) => `all[branch ${'abcde'.indexOf(name) + 1}]/${name}`],
  ['a function', fn, (name: string) => name],
] as const)('of %s', (_, workflow, pathOf) => {
  const module = new URL('./fixtures/waits.ts', import.meta.url);

  test.for(['a worker', 'a pool'])('each kind of wait is shown on %s, until it is over', async (host) => {
    const pools = host === 'a pool' ? [createPool({ name: 'waits', module, size: 1 })] : undefined;
    const { producer, id, waits } = await start(workflow, { pools });
    const { startedAt, waitingFor } = await reaches(producer, id, 'suspended');
    const inAnHour = expect.toSatisfy((until: Date) => Math.abs(+until - HOUR - Number(startedAt)) < 60_000);
    expect(byPath(waitingFor)).toStrictEqual([
      { path: pathOf('a'), signal: 'approval' },
      { path: pathOf('b'), signal: 'review', until: inAnHour },
      { path: pathOf('c'), until: NEW_YEAR },
      { path: pathOf('d'), child: expect.any(String) },
      { path: pathOf('e'), until: inAnHour },
    ]);
    const child = byPath(waitingFor)[3]!.child!;
    await expect.poll(() => producer.get(child)).toMatchObject({ task: 'child', parentId: id });
    expect(await producer.get(child)).not.toHaveProperty('waitingFor');

    await producer.signal(id, 'approval');
    await expect.poll(async () => byPath(await waits())).toEqual(byPath(waitingFor).slice(1));
    await producer.dequeue(id);
    expect((await reaches(producer, id, 'cancelled')).waitingFor).toEqual([]);
  });
});

test("a child's id is right on a sharded queue, with a key and without, whoever knows the queue", async () => {
  const queue = defineQueue({ name: 'wide', shards: 5 });
  const spread = defineTask({ name: 'spread', queue });
  const keyed = defineTask({ name: 'keyed', queue: 'wide', key: { of: (key: string) => key } });
  const workflow = defineWorkflow({
    name: 'parent',
    steps: (w) => [
      w.iterate(
        'each',
        () => range(8),
        [
          w.parallel('both', [
            [w.call('spread', spread)],
            [w.call('keyed', keyed, (ctx) => `key ${String(ctx.currentKey)}`)],
          ]),
        ],
        { concurrency: 8 },
      ),
    ],
  });
  await fleet.producer().enqueue(spread);
  const { producer, id } = await start(workflow);
  const { waitingFor = [] } = await reaches(producer, id, 'suspended');
  expect(new Set(waitingFor.map(({ child }) => child)).size).toBe(16);
  for (const { path, child } of waitingFor) {
    await expect.poll(() => producer.get(child!)).toMatchObject({ task: path.split('/').at(-1), parentId: id });
  }
});

describe('while other code of the run is at work', () => {
  const child = defineTask({ name: 'child', queue: 'elsewhere' });
  const WORKFLOWS = {
    nodes: defineWorkflow({
      name: 'busy',
      steps: (w) => [w.parallel('all', [[w.waitFor('approval')], [w.step('work', hang)], [w.call('call', child)]])],
    }),
    'a function': defineWorkflow({
      name: 'busy',
      run: (_: unknown, flow) =>
        Promise.all([flow.waitFor('approval'), flow.step('work', hang), flow.call('call', child, undefined)]),
    }),
  };

  test.for(Object.entries(WORKFLOWS))('the waits of %s come and go', async ([, workflow]) => {
    const { producer, id, waits } = await start(workflow);
    await expect
      .poll(async () => byPath(await waits()))
      .toMatchObject([{ signal: 'approval' }, { child: expect.any(String) }]);
    await producer.signal(id, 'approval');
    await expect.poll(waits).toMatchObject([{ child: expect.any(String) }]);
    expect(await producer.dequeue(id)).toBe('cancelling');
    await reaches(producer, id, 'cancelled');
  });

  test.for([
    ['nodes', 2],
    ['nodes', 100],
    ['a function', 2],
  ] as const)('a wake of %s for the next attempt at a step keeps the %i other waits', async ([form, width]) => {
    const { work, called } = secondAttempt();
    const options = { backoff: 300, undo() {} };
    const { waits } = await start(
      form === 'nodes'
        ? defineWorkflow({
            name: 'busy',
            steps: (w) => [
              w.parallel('both', [
                [w.step('work', work, options)],
                [w.iterate('each', () => range(width), [w.waitFor('go')], { concurrency: width })],
              ]),
            ],
          })
        : defineWorkflow({
            name: 'busy',
            run: (_: unknown, flow) =>
              Promise.all([
                flow.step('work', work, options),
                ...range(width).map((n) => flow.waitFor(`wait ${n}`, { signal: 'go' })),
              ]),
          }),
    );
    await called;
    expect((await waits())?.map(({ signal }) => signal)).toEqual(range(Math.min(width, 20)).map(() => 'go'));
  });
});

describe('a run shows no wait', () => {
  test.for(['nodes', 'a function'])('once the next attempt at a step of %s has begun', async (form) => {
    const { work, called } = secondAttempt();
    const options = { backoff: 100 };
    const { waits } = await start(
      form === 'nodes'
        ? defineWorkflow({ name: 'flaky', steps: (w) => [w.step('work', work, options)] })
        : defineWorkflow({ name: 'flaky', run: (_: unknown, flow) => flow.step('work', work, options) }),
    );
    await called;
    expect(await waits()).toEqual([]);
  });

  test.for(['nodes', 'a function'])('once the step of %s that follows a signal has begun', async (form) => {
    const called = deferred();
    const work = (ctx: { signal: AbortSignal }) => (called.resolve(), hang(ctx));
    const { producer, id, waits } = await start(
      form === 'nodes'
        ? defineWorkflow({ name: 'next', steps: (w) => [w.waitFor('go'), w.step('work', work)] })
        : defineWorkflow({
            name: 'next',
            run: (_: unknown, flow) => flow.waitFor('go').then(() => flow.step('work', work)),
          }),
    );
    await reaches(producer, id, 'suspended');
    await producer.signal(id, 'go');
    await called.promise;
    expect(await waits()).toEqual([]);
  });

  test('whose time has come, though no worker has seen that', async () => {
    const workflow = defineWorkflow({
      name: 'nap',
      steps: (w) => [w.parallel('both', [[w.sleep('nap', 1500)], [w.waitFor('go')]])],
    });
    const { worker, waits } = await start(workflow);
    await expect.poll(waits).toHaveLength(2);
    await worker.stop();
    await expect.poll(waits).toEqual([{ path: 'both[branch 2]/go', signal: 'go' }]);
  });

  test('after it was stopped, nor after its retry until it waits again', async () => {
    let isBroken = false;
    const breaking: Middleware = (_, next) => (isBroken ? Promise.reject(new PermanentError('Broken.')) : next());
    const workflow = defineWorkflow({ name: 'stopped', steps: (w) => [w.waitFor('go')] });
    const [{ producer, id, waits }, admin] = [await start(workflow, { middleware: [breaking] }), openAdmin()];
    await reaches(producer, id, 'suspended');
    isBroken = true;
    await producer.signal(id, 'other');
    expect((await reaches(producer, id, 'failed')).waitingFor).toEqual([]);
    isBroken = false;
    await admin.queues.pause('default');
    await admin.tasks.retry(id);
    expect(await waits()).toEqual([]);
    await admin.queues.resume('default');
    expect((await reaches(producer, id, 'suspended')).waitingFor).toEqual([{ path: 'go', signal: 'go' }]);
  });

  // CI skips no test: there the build fails, and says why.
  test.skipIf(!process.env.CI && !canBuildFirstRelease())(
    'that a worker of the first release has got past',
    { timeout: 600_000 },
    async () => {
      const first = await buildFirstRelease().then(() => loadRelease('first'));
      await fleet.redis.startAtFormat1();
      const options = { name: 'mixed', steps: (w: WorkflowBuilder) => [w.waitFor('one'), w.waitFor('two')] };
      const { producer, worker, id } = await start(defineWorkflow(options));
      await reaches(producer, id, 'suspended');
      await worker.stop();
      const old = first.createWorker({
        ...fleet.redis.options,
        scheduler: false,
        tasks: [first.defineWorkflow(options)],
      });
      onTestFinished(() => old.stop());
      await old.start();
      await producer.signal(id, 'one');
      await expect.poll(() => producer.get(id)).toMatchObject({ state: 'suspended', position: ['two'] });
      expect(await producer.get(id)).not.toHaveProperty('waitingFor');
    },
  );
});

describe('of a wide fork, most of whose branches a wake does not enter', () => {
  const WIDTH = 150;
  const child = defineWorkflow({ name: 'child', steps: (w) => [w.waitFor('end')] });
  const wide = defineWorkflow({
    name: 'wide',
    steps: (w) => [
      w.iterate(
        'each',
        () => range(WIDTH),
        [w.waitFor('go', { timeout: '1d' }), w.call('call', child, (ctx) => ctx.currentKey)],
        { concurrency: WIDTH },
      ),
    ],
  });

  test(
    'twenty true waits are shown after each wake, and in the end all that are left',
    { timeout: 60_000 },
    async () => {
      const { producer, id } = await start(wide, { tasks: [wide, child] });
      const ended = new Set<string>();
      async function check(isSettled: (waits: WaitInfo[]) => boolean) {
        let info;
        await expect
          .poll(async () => (info = await producer.get(id))?.state === 'suspended' && isSettled(info.waitingFor!), {
            interval: 5,
          })
          .toBe(true);
        const { waitingFor = [] } = info! as Awaited<ReturnType<typeof reaches>>;
        expect(waitingFor).toHaveLength(Math.min(20, WIDTH - ended.size));
        return waitingFor;
      }

      await check(() => true);
      await producer.signal(id, 'go');
      for (const wait of await check((waits) => waits.every(({ path }) => path !== 'each[0]/go'))) {
        if (wait.path === 'each[0]/call') continue;
        expect(wait).toEqual({ path: expect.stringMatching(/go$/), signal: 'go', until: expect.any(Date) });
      }
      await Promise.all(range(WIDTH - 1).map(() => producer.signal(id, 'go')));
      const admin = openAdmin();
      await expect.poll(() => admin.tasks.count({ queue: 'default', task: 'child' })).toBe(WIDTH);
      while (ended.size < WIDTH) {
        const waits = await check((shown) => shown.every(({ child }) => child && !ended.has(child)));
        const { path, child } = waits[(ended.size * 7) % waits.length]!;
        expect(path).toBe(`each[${String((await producer.get(child!))?.input)}]/call`);
        ended.add(child!);
        await producer.signal(child!, 'end');
      }
      expect((await reaches(producer, id, 'completed')).waitingFor).toEqual([]);
    },
  );
});

describe('runTask', () => {
  const child = defineWorkflow({ name: 'child', steps: (w) => [w.waitFor('approval')] });
  const WORKFLOWS = {
    nodes: defineWorkflow({ name: 'parent', steps: (w) => [w.sleep('nap', '1d'), w.call('ask', child)] }),
    'a function': defineWorkflow({
      name: 'parent',
      run: (_: unknown, flow) => flow.sleep('nap', '1d').then(() => flow.call('ask', child, undefined)),
    }),
  };

  test.for(Object.entries(WORKFLOWS))(
    'says what a run of %s and its child are left waiting for',
    async ([, workflow]) => {
      const { waitingFor, calls } = await runTask<unknown, unknown>(workflow, undefined, { tasks: [child] });
      expect(waitingFor).toStrictEqual([{ path: 'ask', child: calls[0]?.id }]);
      expect(calls[0]?.waitingFor).toStrictEqual([{ path: 'approval', signal: 'approval' }]);
      const cancelled = await runTask<unknown, unknown>(workflow, undefined, { tasks: [child], cancelAfter: '2d' });
      expect(cancelled).toMatchObject({ state: 'cancelled', waitingFor: [], calls: [{ waitingFor: [] }] });
    },
  );

  test.for([nodes, fn])('no commit of $name is made for its waits alone', async (workflow) => {
    const commits: string[][] = [];
    const middleware = [onCommit((change) => void commits.push(Object.keys(change)))];
    const tasks = [defineTask({ name: 'child', queue: 'elsewhere', run() {} })];
    await runTask<unknown, unknown>(workflow, undefined, {
      middleware,
      tasks,
      signals: [{ name: 'approval', after: '1m' }],
    });
    const withWaits = commits.filter((fields) => fields.includes('waits'));
    expect(withWaits.length).toBeGreaterThan(1);
    expect(withWaits.filter((fields) => fields.every((field) => field === 'waits' || field === 'position'))).toEqual(
      [],
    );
  });
});
