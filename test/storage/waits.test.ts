import { defineWorkflow } from 'drovermq';
import { expect, it } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { useFixture } from './stored-fleet.js';
import { brief, EMBARGO, FIXTURE, panel, release, SEATS } from './waits.js';

const fleet = useFleet();
const { fixture, idOf } = useFixture(fleet, FIXTURE);

it("a run keeps its start, its signals' keys and the waits of its closed groups", async () => {
  const [producer, id] = [fleet.producer(), idOf('panel')];
  const votes = (count: number) => Array.from({ length: count }, () => ({ signal: 'vote' }));
  expect((await producer.get(id))?.waitingFor).toMatchObject(votes(SEATS - 1));
  await fleet.worker({ tasks: [panel] });
  await producer.signal(id, 'vote', 'repeat', { idempotencyKey: 'ann' });
  await producer.signal(id, 'vote', 'later');
  await expect.poll(() => producer.get(id)).toMatchObject({ state: 'suspended', waitingFor: votes(SEATS - 2) });
  for (let seat = 2; seat < SEATS; seat++) await producer.signal(id, 'vote', 'later');
  expect((await producer.result(panel, id)).votes).toEqual(['first', ...Array<string>(SEATS - 1).fill('later')]);
  expect((await producer.get(id))?.startedAt).toEqual(new Date(fixture.startedAt));
});

it('calls that were not passed on yet make the children that the run waits for, with their options', async () => {
  const [producer, id] = [fleet.producer(), idOf('release')];
  const { waitingFor = [] } = (await producer.get(id))!;
  const children = waitingFor.flatMap(({ child }) => child ?? []);
  const sleep = { path: 'all[branch 3]/embargo', until: EMBARGO };
  expect(waitingFor).toContainEqual(sleep);
  expect(await producer.get(children[0]!)).toBeUndefined();
  await fleet.worker({ tasks: [release, brief] });
  await expect
    .poll(() => Promise.all(children.map((child) => producer.get(child))))
    .toMatchObject([
      { priority: 0, result: 'ann' },
      { priority: -3, result: 'bo' },
    ]);
  await expect.poll(async () => (await producer.get(id))?.waitingFor).toEqual([sleep]);
});

it('a worker tells other nodes from those in the catalog', async () => {
  const warnings: object[] = [];
  const logger = { debug() {}, info() {}, warn: (fields: object) => void warnings.push(fields), error() {} };
  const changed = defineWorkflow({ name: 'release', queue: release.queue, steps: (w) => [w.sleep('other', 1)] });
  await fleet.worker({ tasks: [panel, changed], logger });
  expect(warnings).toMatchObject([{ queue: 'panels', task: 'release', version: 1 }]);
});
