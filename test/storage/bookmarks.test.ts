import { expect, it } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { dispatch, FIXTURE, PARCELS, weigh } from './bookmarks.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
const { idOf } = useFixture(fleet, FIXTURE);

it('a run that was suspended with a bookmark goes on to its end', async () => {
  const [producer, id] = [fleet.producer(), idOf('wide')];
  await fleet.worker({ tasks: [dispatch, weigh] });
  for (let parcels = 1; parcels < PARCELS.length; parcels++) await producer.signal(id, 'collected');
  expect(await producer.result(id)).toEqual({ sent: PARCELS });
});
