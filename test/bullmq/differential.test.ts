import { createRedisBackend, type BackendFactory, type RedisQueueBackend } from 'bullmq';
import { batchedBackend } from 'drovermq/bullmq';
import fc from 'fast-check';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { useRedis } from '../support/redis.js';
import { readKeyspace } from './keyspace.js';
import { createPlayer } from './player.js';
import { programs, type Program } from './programs.js';

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 150);
const START = Date.UTC(2030, 0, 1);

const redis = useRedis();

// Both backends take the time from the client, so with this clock they write the same timestamps.
beforeAll(() => void vi.useFakeTimers({ toFake: ['Date'] }));
afterAll(() => void vi.useRealTimers());

function connect(db: number) {
  const client = new Redis(redis.url, { db, maxRetriesPerRequest: null });
  onTestFinished(() => client.disconnect());
  return client;
}

/** After each step both backends must have given the same answers, and have left the same keys. */
function sameAsStock(stockClient: Redis, batchedClient: Redis) {
  const join = async (client: Redis, backend: BackendFactory<RedisQueueBackend>, { worker }: Program) => {
    await client.flushdb();
    return createPlayer(client, backend, worker);
  };
  return fc.asyncProperty(programs, async (program) => {
    vi.setSystemTime(START);
    const stock = await join(stockClient, createRedisBackend, program);
    const batched = await join(batchedClient, batchedBackend, program);
    try {
      for (const step of program.steps) {
        if (step.kind === 'wait') vi.setSystemTime(Date.now() + step.millis);
        const [expected, actual] = await Promise.all([stock.play(step), batched.play(step)]);
        expect(actual).toEqual(expected);
        if (!['add', 'addBulk', 'finish', 'adoptRunning'].includes(step.kind)) continue;
        const [expectedKeys, actualKeys] = await Promise.all([readKeyspace(stockClient), readKeyspace(batchedClient)]);
        expect(actualKeys).toEqual(expectedKeys);
      }
    } finally {
      await Promise.all([stock.close(), batched.close()]);
    }
  });
}

test('any program leaves the same keys as on the stock backend', { timeout: RUNS * 2000 }, async () => {
  await fc.assert(sameAsStock(connect(1), connect(2)), { seed: SEED, numRuns: RUNS });
});

// Each of these plants one fault in the Lua. That the comparison finds it shows that the programs reach that line.
test.for([
  ['priorities', 'priority * PRIORITY_SPAN + order', 'order'],
  ['the order of delayed jobs', 'math.min(previous + 1, last)', 'previous'],
  ['promotion', "pushReady(id, tonumber(call('HGET', base .. id, 'priority')) or 0,", 'pushReady(id, 0,'],
  ['pause', 'if queue.paused then return 0 end', ''],
  ['the concurrency limit', "queue.concurrency - call('LLEN', activeKey)", '1'],
  ['the rate limit', 'if room > 0 then return room end', 'if room >= 0 then return room end'],
  ['retention by count', "surplusByCount('completed', keepCount)", "surplusByCount('completed', keepCount + 1)"],
  ['retention by age', 'integer(now - keepAge)', "'0'"],
  ['duplicate ids', "ownId and call('EXISTS', base .. ownId) == 1", 'false'],
  ['parents', "if fields[2] then return 'stock' end", ''],
  ['pending children', "mayHaveChildren and call('EXISTS', key .. ':dependencies') == 1", 'false'],
  ['lost locks', 'if lock ~= job.token then', 'if not lock then'],
] as const)('the comparison notices a fault in %s', { timeout: 300_000 }, async ([, sound, faulty]) => {
  const client = connect(2);
  const define = client.defineCommand.bind(client);
  const planted = vi.fn(() => faulty);
  client.defineCommand = (name, script) =>
    define(name, name.startsWith('drover:') ? { ...script, lua: script.lua.replace(sound, planted) } : script);

  const outcome = await fc.check(sameAsStock(connect(1), client), { seed: 1, numRuns: 150, endOnFailure: true });

  expect(planted, `The Lua no longer has: ${sound}`).toHaveBeenCalled();
  expect(outcome.errorInstance).toMatchObject({ name: 'AssertionError' });
  expect(JSON.stringify(outcome.errorInstance)).not.toContain('user_script');
});
