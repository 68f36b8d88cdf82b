import type { FanOutSettled } from 'drovermq';
import { expect, it } from 'vitest';
import { collect, countsOf, useInsides } from '../fan-out/support.js';
import { useFleet } from '../support/fleet.js';
import { defineDone, defineRow, FIXTURE } from './fan-outs.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
const { idOf, openAdmin } = useFixture(fleet, FIXTURE);

it('a fan-out that has settled shows its children, and follows their retries', async () => {
  const [{ tasks, producer }, id] = [openAdmin(), idOf('completed')];
  expect(await producer.result(id)).toEqual(countsOf({ completed: 3, failed: 1 }));
  const outcomes = async () =>
    (await collect(producer.children(id))).map(({ result, error }) => result ?? error?.message);
  expect(await outcomes()).toEqual([new Date(0), 'Row 1 is bad', new Date(2), new Date(3)]);
  await tasks.bulk('retry', { parent: id });
  await fleet.worker({ tasks: [defineRow(false)] });
  await expect.poll(outcomes).toEqual([0, 1, 2, 3].map((n) => new Date(n)));
});

it('the others settle, each once', async () => {
  const settled: FanOutSettled[] = [];
  // The writer's lease is over, whatever this machine's clock says.
  await useInsides(fleet.redis).editHead(idOf('writing'), 'head.leaseUntil = 0');
  for (const name of ['strayed', 'waiting', 'failed']) await useInsides(fleet.redis).makeDue(idOf(name));
  await fleet.worker({ tasks: [defineRow(false), defineDone(settled)], lease: '1s' });
  await expect.poll(() => settled).toHaveLength(5);
  expect(Object.fromEntries(settled.map((input) => [input.meta.name, input]))).toMatchObject({
    strayed: { state: 'completed', ...countsOf({ completed: 4 }) },
    waiting: { state: 'completed', ...countsOf({ completed: 3 }) },
    failed: { state: 'failed', ...countsOf({ completed: 1 }) },
    cancelled: { state: 'cancelled', ...countsOf({ cancelled: 2 }) },
    writing: { state: 'failed', ...countsOf({ completed: 1 }) },
  });
});
