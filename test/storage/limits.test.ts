import { describe, expect, it } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { call, FIXTURE, mail, sync, TENANT } from './limits.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
describe('holds and lines', () => {
  const { idOf, openAdmin } = useFixture(fleet, FIXTURE);

  it("holds stay in force, and once they are ended a line goes on in order, without its dead worker's permit", async () => {
    const admin = openAdmin();
    const held = { heldUntil: expect.any(Date) };
    const order: string[] = [];
    expect(await admin.sharedLimits.list()).toMatchObject([{ ...held, waiting: 2, overridden: ['concurrency'] }]);
    await fleet.worker({ tasks: [call.implement((label) => (order.push(label), label)), mail, sync], lease: '1s' });
    expect(await Promise.all([admin.queues.get('mail'), admin.keys.get(TENANT)])).toMatchObject([held, held]);

    await Promise.all([admin.sharedLimits.endHold('api'), admin.queues.endHold('mail'), admin.keys.endHold(TENANT)]);
    const results = ['running', 'first', 'second', 'mail', 'sync'].map((name) => admin.producer.result(idOf(name)));
    expect(await Promise.all(results)).toEqual(['running', 'first', 'second', 'sent', 'synced']);
    expect(order.filter((label) => label !== 'running')).toEqual(['first', 'second']);
  });
});

describe('the task names that have a shared limit', () => {
  const { openAdmin } = useFixture(fleet, 'format-2-limited-names');

  it('bound what is ready while no worker runs', async () => {
    expect(await openAdmin().queues.get('calls')).toMatchObject({ counts: { waiting: 3 }, readyTasks: 2 });
  });
});
