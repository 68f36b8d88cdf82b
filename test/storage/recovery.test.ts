import { defineTask } from 'drovermq';
import { expect, it } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
const { idOf } = useFixture(fleet, 'format-1-suspects-roused');

it('runs stored suspects on, those of a group that went down in a smaller one', async () => {
  const stored = (id: string) => fleet.redis.client.hmget(`${fleet.redis.namespace}:{default}:${id}`, 'd.groups');
  const hang = defineTask({ name: 'hang', run: (_: number, { id }) => stored(id) });
  await fleet.worker({ tasks: [hang], concurrency: 12, lease: '1s' });
  const producer = fleet.producer();
  expect(await producer.result(idOf('in a group'))).toEqual([expect.stringMatching(/^\[6(,[23])?\]$/)]);
  await producer.result(idOf('left over'));
});

it('runs a stored task that other workers have looked at and left', async () => {
  await fleet.worker({ tasks: [defineTask({ name: 'added', queue: 'mixed', run: () => 'served' })] });
  expect(await fleet.producer().result(idOf('unserved'))).toBe('served');
});
