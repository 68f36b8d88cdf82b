import { deferred, type Deferred } from '@drover/core';
import { defineTask } from 'drovermq';
import { expect, it } from 'vitest';
import { useFleet } from '../support/fleet.js';

const fleet = useFleet();
const RUNNING = 2400;

it('takes tasks that end out of order from a long list of running ones in few scans', async () => {
  const { client, namespace } = fleet.redis;
  const scans = async () => Number(/cmdstat_lrem:calls=(\d+)/.exec(await client.info('commandstats'))?.[1] ?? 0);
  const ends: Deferred<void>[] = Array.from({ length: RUNNING }, () => deferred());
  const held = defineTask({ name: 'held', run: (n: number) => ends[n]!.promise });
  const ids = await fleet.producer().enqueueMany(held, ends.keys());
  const worker = fleet.idleWorker({ tasks: [held], concurrency: RUNNING });
  const [started, completed] = [worker.seen('task:started'), worker.seen('task:completed')];
  await worker.start();
  await expect.poll(() => started.length).toBe(RUNNING);

  const before = await scans();
  const isEnding = (n: number) => n % 3 === 1;
  for (let n = RUNNING - 1; n >= 0; n--) if (isEnding(n)) ends[n]!.resolve();
  await expect.poll(() => completed.length).toBe(RUNNING / 3);
  expect((await scans()) - before).toBeLessThan(RUNNING / 30);
  const active = await client.lrange(`${namespace}:{default}:active`, 0, -1);
  expect(active.toReversed()).toEqual(ids.filter((_, n) => !isEnding(n)));
  for (const end of ends) end.resolve();
});

it.each(['returns', 'throws'])(
  'refuses a stale run that %s in the same call as the run which replaced it',
  async (end) => {
    const { client, namespace } = fleet.redis;
    const keyOf = (name: string) => `${namespace}:{default}:${name}`;
    const ends = [deferred<string>(), deferred<string>()];
    let runs = 0;
    const twice = defineTask({ name: 'twice', attempts: 1, run: () => ends[runs++]!.promise });
    const producer = fleet.producer();
    const worker = await fleet.worker({ tasks: [twice] });
    const completed = worker.seen('task:completed');
    const id = await producer.enqueue(twice);
    await expect.poll(() => runs).toBe(1);
    // What a failover leaves if it undoes the claim.
    const undo = client
      .multi()
      .del(keyOf(`${id}:lock`))
      .lrem(keyOf('active'), 0, id)
      .hdel(keyOf(id), 'ats');
    await undo.zadd(keyOf('prioritized'), 1, id).zadd(keyOf('marker'), 0, '0').exec();
    await expect.poll(() => runs).toBe(2);

    ends[1]!.resolve('valid');
    if (end === 'throws') ends[0]!.reject(new Error('stale'));
    else ends[0]!.resolve('stale');
    await worker.stop();
    expect(completed.map(({ result }) => result)).toEqual(['valid']);
    expect(await producer.get(id)).toMatchObject({ state: 'completed', result: 'valid' });
  },
);
