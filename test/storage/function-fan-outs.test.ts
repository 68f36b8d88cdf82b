import { expect, it } from 'vitest';
import { collect, countsOf } from '../fan-out/support.js';
import { useFleet } from '../support/fleet.js';
import { FIXTURE, square, squares } from './function-fan-outs.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
const { idOf } = useFixture(fleet, FIXTURE);

it('a function goes on with a fan-out that it awaits, and with one that it has written in part', async () => {
  const producer = fleet.producer();
  await fleet.worker({ tasks: [squares, square] });
  for (const [name, results] of Object.entries({ waiting: [1, 4], writing: [1, 4, 9] })) {
    const [none, all] = await producer.result(squares, idOf(name));
    expect([none, all]).toMatchObject([countsOf({}), countsOf({ completed: results.length })]);
    expect((await collect(producer.children(all!.id))).map(({ result }) => result)).toEqual(results);
  }
});
