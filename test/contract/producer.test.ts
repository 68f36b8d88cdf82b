import { runTask } from 'drovermq/testing';
import { describe, expect, test } from 'vitest';
import { newPool } from '../../packages/pool/test/support.js';
import { useFleet } from '../support/fleet.js';
import { ballot, check, checkInHandler, closeAndGoOn, echo, enqueueText } from './fixtures/producer.js';
import { EVERYWHERE, ON_REDIS, REFUSALS } from './fixtures/producer.js';
import { useHosts } from './hosts.js';

const module = new URL('fixtures/producer.ts', import.meta.url);
const fleet = useFleet();
const on = useHosts(module);
const refusals = REFUSALS.map(([what]) => what);

describe('a producer of its own', () => {
  test.for(refusals)('refuses %s, and writes nothing', async (name) => {
    await check(fleet.producer(), name);
    expect(await fleet.redis.keys()).toEqual([]);
  });

  test.for(Object.keys(EVERYWHERE))('%s', (name) => check(fleet.producer(), name));

  test.for(Object.keys(ON_REDIS))('%s', async (name) => {
    await fleet.worker({ tasks: [echo, ballot] });
    await check(fleet.producer(), name);
  });
});

// In runTask it is a recording producer.
describe.each(['worker', 'pool', 'remote pool', 'runTask'] as const)('ctx.producer in %s', (host) => {
  async function passes(name: string) {
    const { state, error } = await on(host)(checkInHandler, name);
    expect(error?.message ?? state).toBe('completed');
  }

  test.for(refusals)('refuses %s', passes);
  test.for(Object.keys(host === 'runTask' ? EVERYWHERE : { ...EVERYWHERE, ...ON_REDIS }))('%s', passes);

  test('cannot be closed by a handler', async () => {
    expect(await on(host)(closeAndGoOn)).toMatchObject({ state: 'completed' });
  });
});

describe.each([
  [1000, 2000, 'TOO_LARGE'],
  [10_000_000, 9_000_000, 'taken'],
])('ctx.producer follows a maxDataSize of %i', (maxDataSize, length, outcome) => {
  test.for(['worker', 'pool'])('in a %s', async (host) => {
    await fleet.worker({
      maxDataSize,
      ...(host === 'pool' ? { pools: [newPool({ module })] } : { tasks: [enqueueText] }),
    });
    const producer = fleet.producer();
    expect(await producer.result(await producer.enqueue(enqueueText, length))).toBe(outcome);
  });

  test('in runTask', async () => {
    expect((await runTask(enqueueText, length, { maxDataSize })).result).toBe(outcome);
  });
});
