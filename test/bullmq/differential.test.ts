import { createRedisBackend, type BackendFactory, type RedisQueueBackend } from 'bullmq';
import { batchedBackend } from 'drovermq/bullmq';
import fc from 'fast-check';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { checkPlants, withPlants, type Plant } from '../support/plants.js';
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

/** `job` is an entry in the arguments of complete-jobs. */
const editEachJob = (lua: string) => `editArguments(function(args) for _, job in ipairs(args.jobs) do ${lua} end end)`;

const PLANTS: Plant[] = [
  { fault: 'priorities are ignored', lua: `changeScores(':prioritized$', function(score) return score % 2^32 end)` },
  {
    fault: 'jobs that are due together lose their order',
    lua: `changeScores(':delayed$', function(score) return score - score % 4096 end)`,
  },
  { fault: 'a promoted job loses its priority', lua: `hideField('priority')` },
  { fault: 'a pause is ignored', lua: `hideField('paused')` },
  { fault: 'running jobs do not count against the concurrency', lua: `alwaysAnswer('LLEN', ':active$', 0)` },
  { fault: 'the rate limit allows one more', lua: `misread(':limiter$', function(count) return count - 1 end)` },
  {
    fault: 'retention by count keeps one more',
    script: 'complete-jobs',
    lua: editEachJob('if job[5] > 0 then job[5] = job[5] + 1 end'),
  },
  { fault: 'retention by age keeps all', script: 'complete-jobs', lua: editEachJob('job[6] = job[6] and args.now') },
  { fault: 'an id that is taken is used again', script: 'add-jobs', lua: `alwaysAnswer('EXISTS', '', 0)` },
  { fault: 'a parent is not told', lua: `hideField('parentKey')` },
  { fault: 'pending children are ignored', lua: `alwaysAnswer('EXISTS', ':dependencies$', 0)` },
  {
    fault: "another worker's lock passes for one's own",
    lua: `misread(':lock$', function(_, key) return callersToken(key) end)`,
  },
];

const named = PLANTS.map((plant) => [plant.fault, plant] as const);

// That the comparison finds a fault shows that the programs reach that part of the Lua.
test.for(named)('the comparison notices when %s', { timeout: 300_000 }, async ([, plant]) => {
  const client = connect(2);
  const define = client.defineCommand.bind(client);
  client.defineCommand = (command, script) => {
    const [, name] = command.split('drover:');
    define(command, name ? { ...script, lua: withPlants([plant], name, script.lua) } : script);
  };

  const outcome = await fc.check(sameAsStock(connect(1), client), { seed: 1, numRuns: 150, endOnFailure: true });

  await checkPlants([plant], client);
  expect(outcome.errorInstance).toMatchObject({ name: 'AssertionError' });
});
