import { defineTask, defineWorkflow } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { describe, expect, test } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet(['--client-query-buffer-limit', '2mb', '--proto-max-bulk-len', '2mb']);
const range = (length: number) => Array.from({ length }, (_, index) => index);

test('children inherit a large meta, of which one commit could not hold a copy for each', async () => {
  const measure = defineTask({ name: 'measure', run: (_: unknown, ctx) => String(ctx.meta.note).length });
  const wide = defineWorkflow({
    name: 'wide',
    data: () => ({ lengths: [] as number[] }),
    steps: (w) => [
      w.iterate(
        'all',
        () => range(100),
        [w.call('measure', measure, undefined, { onResult: (ctx, length) => ctx.data.lengths.push(length) })],
        { concurrency: 100 },
      ),
    ],
  });
  const producer = fleet.producer();
  await fleet.worker({ tasks: [wide, measure] });
  const id = await producer.enqueue(wide, undefined, { meta: { note: 'x'.repeat(60_000) } });
  expect((await producer.result(id)).lengths).toEqual(range(100).map(() => 60_000));
});

describe('children start by their priority, which they do not inherit', () => {
  const child = defineTask<string, void>({ name: 'child', queue: 'children' });
  const CALLS = [
    ['late', { priority: 5 }],
    ['plain', {}],
    ['urgent', { priority: -5, meta: { by: 'bo' } }],
  ] as const;
  const FORMS = {
    nodes: defineWorkflow({
      name: 'parent',
      steps: (w) => [
        w.parallel(
          'all',
          CALLS.map(([name, options]) => [w.call(name, child, () => name, options)]),
        ),
      ],
    }),
    'a function': defineWorkflow({
      name: 'parent',
      run: (_: unknown, flow) => Promise.all(CALLS.map(([name, options]) => flow.call(name, child, name, options))),
    }),
  };
  const EXPECTED = [
    { input: 'late', priority: 5, meta: { by: 'ann' } },
    { input: 'plain', priority: 0, meta: { by: 'ann' } },
    { input: 'urgent', priority: -5, meta: { by: 'bo' } },
  ];
  const recorder = (started: string[]) => child.implement((name) => void started.push(name));

  test.for(Object.entries(FORMS))('called by %s on a worker', async ([, parent]) => {
    const [producer, started] = [fleet.producer(), [] as string[]];
    await fleet.worker({ tasks: [parent] });
    const id = await producer.enqueue<unknown, unknown>(parent, undefined, { priority: 9, meta: { by: 'ann' } });
    const { waitingFor = [] } = await reaches(producer, id, 'suspended');
    await expect.poll(() => Promise.all(waitingFor.map((wait) => producer.get(wait.child!)))).toMatchObject(EXPECTED);
    await fleet.worker({ tasks: [recorder(started)], concurrency: 1 });
    await producer.result(id);
    expect(started).toEqual(['urgent', 'plain', 'late']);
  });

  test.for(Object.entries(FORMS))('called by %s in runTask', async ([, parent]) => {
    const started: string[] = [];
    const { calls } = await runTask<unknown, unknown>(parent, undefined, {
      tasks: [recorder(started)],
      meta: { by: 'ann' },
    });
    expect(calls).toMatchObject(EXPECTED);
    expect(started).toEqual(['urgent', 'plain', 'late']);
  });
});
