import { createProducer } from 'drovermq';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { startProcess } from '../support/processes.js';
import { freePort, useRedis } from '../support/redis.js';
import { EXPECTED } from './fixtures/use-everything.js';

const redis = useRedis();
afterEach(() => void vi.useRealTimers());

test.for(['before', 'after'])(
  'Drover works under fake timers installed %s its import, and afterwards',
  async (when) => {
    vi.useFakeTimers();
    if (when === 'before') vi.resetModules();
    const { useEverything } = await import('./fixtures/use-everything.js');
    const { use, close } = await useEverything(redis.url, redis.namespace);
    expect(await use()).toEqual(EXPECTED);
    vi.useRealTimers();
    expect(await use()).toEqual(EXPECTED);
    await close();
  },
);

test("it connects and closes while process.nextTick is fake too, as under Sinon's and Jest's defaults", async () => {
  const program = startProcess(new URL('fixtures/fake-ticks.ts', import.meta.url), [redis.url, redis.namespace]);
  expect(await program.exited, program.stderr).toBe(0);
  expect(program.records()).toEqual([EXPECTED]);
});

test("it works under node:test's too, and leaves nothing waiting", async () => {
  const program = startProcess(new URL('fixtures/fake-timers.ts', import.meta.url), [redis.url, redis.namespace]);
  expect(await program.exited, program.stderr).toBe(0);
  expect(program.records()).toEqual([{ whileFake: EXPECTED, afterwards: EXPECTED }]);
});

test('a producer reconnects under fake timers, and is not timed out by advancing them', async () => {
  const producer = createProducer(redis.options);
  onTestFinished(() => producer.close());
  const enqueue = () => producer.enqueue('send', 1, { queue: 'mail' });
  vi.useFakeTimers();
  await enqueue();
  await redis.client.call('CLIENT', 'KILL', 'TYPE', 'normal');
  await enqueue();

  const enqueued = enqueue();
  await new Promise((resolve) => process.nextTick(resolve));
  vi.advanceTimersByTime(3_600_000);
  expect(await producer.get(await enqueued)).toMatchObject({ state: 'waiting' });
});

test('a producer whose Redis is away gives up in real time', async () => {
  const producer = createProducer({ redis: `redis://127.0.0.1:${await freePort()}`, logger: false, timeout: 200 });
  onTestFinished(() => producer.close());
  vi.useFakeTimers();
  await expect(producer.enqueue('send', 1, { queue: 'mail' })).rejects.toMatchObject({ code: 'NOT_SENT' });
});
