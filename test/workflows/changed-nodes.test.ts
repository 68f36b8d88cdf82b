import { createPool, defineWorkflow, type WorkerOptions } from 'drovermq';
import { expect, test } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { napping } from './fixtures/napping.js';

const fleet = useFleet();
const { redis } = fleet;

const define = (names: string[], options: { version?: number; queue?: string; undo?: () => void } = {}) => {
  const { undo, ...contract } = options;
  const steps = names.map((name) => ({ name, run: () => name }));
  return defineWorkflow({
    name: 'napping',
    ...contract,
    steps: (w) => steps.map(({ name, run }) => w.step(name, run, { undo })),
  });
};

/** What a worker has warned of by the time that it has started. */
async function warningsOf(options: WorkerOptions) {
  const warnings: object[] = [];
  const warn = (fields: object, message: string) => void warnings.push({ ...fields, message });
  const worker = await fleet.worker({ ...options, logger: { debug() {}, info() {}, warn, error: warn } });
  return { worker, warnings };
}
const warns = async (options: WorkerOptions) => (await warningsOf(options)).warnings;
const changed = (version: number) => ({
  queue: 'default',
  task: 'napping',
  version,
  message: expect.stringContaining(
    `the nodes of workflow "napping" differ from those last registered as version ${version}`,
  ),
});

test('a worker warns at its start of each version whose nodes have changed, and serves all the same', async () => {
  const first = await warningsOf({ tasks: [define(['a']), define(['a', 'b'], { version: 2 })] });
  expect(first.warnings).toEqual([]);
  await first.worker.stop();

  const tasks = [define(['a']), define(['b', 'a'], { version: 2 })];
  const { warnings } = await warningsOf({ tasks });
  expect(warnings).toMatchObject([changed(2)]);
  const producer = fleet.producer();
  expect(await producer.result(await producer.enqueue(tasks[1]!))).toEqual({});
  expect(warnings).toHaveLength(1);
});

test('its advice holds for the deploy that restores the first nodes too', async () => {
  await warns({ tasks: [define(['a'])] });
  const advice = { message: expect.stringContaining('the nodes that had that version first should keep it') };
  for (const names of [['b'], ['a']]) expect(await warns({ tasks: [define(names)] })).toMatchObject([advice]);
});

test('it warns of a change that the outline does not show', async () => {
  await warns({ tasks: [define(['a'])] });
  expect(await warns({ tasks: [define(['a'], { undo() {} })] })).toMatchObject([changed(1)]);
});

test('it says nothing of the same nodes, a new version, or a namesake in another queue', async () => {
  for (const workflow of [
    define(['a']),
    define(['a']),
    define(['b'], { version: 2 }),
    define(['c'], { queue: 'other' }),
  ]) {
    expect(await warns({ tasks: [workflow] })).toEqual([]);
  }
});

test('a function may change, but not take the place of nodes', async () => {
  const withStep = (name: string) =>
    defineWorkflow({ name: 'napping', run: (_: unknown, flow) => flow.step(name, () => 1) });
  await warns({ tasks: [define(['a'])] });
  expect(await warns({ tasks: [withStep('a')] })).toMatchObject([changed(1)]);
  expect(await warns({ tasks: [withStep('b')] })).toEqual([]);
});

test("it warns of a pool's workflow, and registers it as a worker would", async () => {
  await warns({ tasks: [define(['a'])] });
  const module = new URL('./fixtures/napping.ts', import.meta.url);
  expect(await warns({ pools: [createPool({ name: 'naps', module, size: 1, logger: false })] })).toMatchObject([
    changed(1),
  ]);
  expect(await warns({ tasks: [napping] })).toEqual([]);
});

test.each(['{"queue":"default","task":"napping","version":1}', 'damaged'])(
  'it starts in silence if the catalog has %s',
  async (entry) => {
    await redis.client.hset(`${redis.namespace}:fleet:{${redis.namespace}}:catalog`, '["default","napping",1]', entry);
    expect(await warns({ tasks: [define(['a'])] })).toEqual([]);
    expect(await warns({ tasks: [define(['b'])] })).toMatchObject([changed(1)]);
  },
);
