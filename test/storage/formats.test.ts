import { TASK_STATES } from '@drover/core';
import { FORMAT_VERSION } from '@drover/redis';
import { describe, expect, it } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';
import { alert, echo, flow, keyed, newer, old, paced, resumable, RICH, wide } from './definitions.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();

describe.each(Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1))('data stored in format %i', (format) => {
  const { fixture, tasks, idOf, openAdmin } = useFixture(fleet, `format-${format}`);

  it('has tasks in every state, which read whole', async () => {
    const producer = fleet.producer();
    const get = (name: string) => producer.get(idOf(name));
    expect(new Set(Object.values(tasks).map(({ state }) => state))).toEqual(new Set(TASK_STATES));
    for (const { id, state } of Object.values(tasks)) expect(await producer.get(id)).toMatchObject({ id, state });

    expect(await get('completed')).toMatchObject({ input: RICH, result: RICH, meta: { by: 1n }, attempts: 1 });
    expect(await get('retrying')).toMatchObject({
      attempts: 1,
      history: [{ type: 'failed', error: { message: 'boom' } }],
    });
    expect(await get('scheduled')).toMatchObject({ input: undefined, nextRunAt: new Date('2199-01-01T00:00Z') });
    expect(await get('running')).toMatchObject({ progress: 0.5, logs: ['halfway'] });
    expect(await get('orphaned')).toMatchObject({ attempts: 0, history: [{ type: 'orphaned' }] });
    expect(await get('waiting')).toMatchObject({ priority: -5 });
    expect(await get('held')).toMatchObject({ key: 'acme' });
    expect(await get('stuck')).toMatchObject({
      version: 3,
      needsAttention: true,
      trace: expect.arrayContaining([expect.objectContaining({ status: 'undo-failed' })]),
    });
    for (const [key, name] of [
      ['timed', 'completed'],
      ['held', 'waiting'],
    ]) {
      expect(await producer.enqueue(echo, 0, { unique: { key: key! } })).toBe(idOf(name!));
    }
    expect(await producer.enqueue(wide, 0, { unique: { key: 'c' } })).toBe(idOf('sharded c'));
    expect(await producer.enqueue(echo, 0, { debounce: { key: 'burst', wait: '1h' } })).toBe(idOf('debounced'));
  });

  it('has the data of workflow runs', async () => {
    const producer = fleet.producer();
    for (const input of ['signal', 'sleep', 'call', 'stuck']) {
      expect(await producer.data(flow, idOf(input))).toEqual({ input, steps: ['a', 'b'] });
    }
  });

  it("has everything of an operator's, which reads whole", async () => {
    const admin = openAdmin();
    expect((await admin.queues.list()).map(({ name }) => name)).toEqual(['alerts', 'main', 'old', 'wide']);
    expect(await admin.queues.get('main')).toMatchObject({
      paused: true,
      concurrency: 7,
      totals: { completed: 2, failed: 2 },
    });
    expect(await admin.keys.list('main')).toMatchObject([
      { key: 'acme' },
      { key: 'slow' },
      { key: 'other', rateLimit: { max: 1 } },
    ]);
    const cron = await admin.schedules.get({ queue: 'main', name: 'cron' });
    expect(cron).toMatchObject({ cron: '0 8 * * 1-5', timezone: 'Europe/Oslo', limit: 3 });
    expect((await admin.producer.get(cron!.id))?.input).toEqual(RICH);
    expect(await admin.schedules.get({ queue: 'main', name: 'paused' })).toMatchObject({
      paused: true,
      every: 3_600_000,
      overlap: 'queue',
      catchUp: 2,
    });
    expect(await admin.singletons.list()).toMatchObject([{ name: 'report', paused: true }]);
    expect(await admin.blobs.get('bytes.bin', { n: 1 })).toEqual(Buffer.from([0, 255, 128]));
    expect(await admin.tokens.verify(fixture.token)).toMatchObject({ role: 'viewer' });
    expect(await admin.workflows.outline({ queue: 'main', name: 'flow', version: 3 })).toMatchObject({ name: 'flow' });
  });

  it('is carried on to its end by a worker', async () => {
    const producer = fleet.producer();
    const worker = fleet.idleWorker({
      name: 'writer',
      tasks: [echo, wide, old, keyed, paced, newer, alert, resumable, flow],
      lease: '2s',
    });
    const [started, completed] = [worker.seen('worker:started'), worker.seen('task:completed')];
    await worker.start();
    await openAdmin().queues.resume('main');
    await producer.signal(idOf('signal'), 'go');
    await producer.dequeue(idOf('sleep'));

    const results = (...names: string[]) => Promise.all(names.map((name) => producer.result(idOf(name))));
    expect(await results('waiting', 'running', 'stock', 'sharded d', 'held', 'unkeyed')).toEqual([
      RICH,
      RICH,
      { from: 'stock' },
      'd',
      2,
      3,
    ]);
    expect(await results('orphaned', 'unserved', 'earlier slot', 'later slot')).toEqual([RICH, 'served', 1, 1]);
    expect(await results('signal', 'signalled', 'call')).toMatchObject([
      { steps: ['a', 'b', 'last'] },
      { steps: ['a', 'b', 'last'] },
      { steps: ['a', 'b', 'last'] },
    ]);
    await reaches(producer, idOf('sleep'), 'cancelled');
    await reaches(producer, idOf('cancelling'), 'cancelled');
    await reaches(producer, idOf('bereft'), 'failed');
    expect(await producer.get(idOf('resting'))).toMatchObject({ state: 'waiting' });
    await expect.poll(() => completed.filter(({ task }) => task === 'alert')).toMatchObject([{ result: 'failing' }]);
    expect(started).toMatchObject([{ concurrency: 3 }]);
  });
});
