import { describe, expect, test } from 'vitest';
import { checkPlants, withPlants } from '../support/plants.js';
import { useRedis } from '../support/redis.js';
import { runChaos } from './harness/chaos.js';
import { LIMIT, PLAN, sortsOf } from './plan.js';

test('the harness finds faults planted in the path of every task', { timeout: LIMIT }, async () => {
  const { violations } = await runChaos({
    ...PLAN,
    roles: ['producer', 'worker', 'worker', 'scheduler'],
    tasks: 10_000,
    rate: 4000,
    // Tasks pile up before the first worker starts, so that those which must take turns are ready together.
    backlog: 4000,
    uses: () => false,
    plants: [
      {
        fault: 'the last task of a batch is acknowledged but not stored',
        script: 'enqueue/add',
        lua: `editValues(function(values)
          if KEYS[1]:find('{main}') and #values[4] > 36 then for _ = 1, 5 do table.remove(values) end end
        end)`,
      },
      {
        fault: 'a task is said to be cancelled, and left as it is',
        script: 'tasks/cancel',
        lua: `editArguments(function(args) args.id = 'another' end)
          editReply(function(reply) reply[1] = 'cancelled' end)`,
      },
      {
        fault: 'of the values in one write, only the first is stored',
        script: 'runs/write',
        lua: `replaceCommand('RPUSH', ':output:', function(key, first) return redis.call('RPUSH', key, first) end)`,
      },
      { fault: "a queue's concurrency is ignored", lua: `hideField('concurrency')` },
      {
        fault: 'a key lets its newest task in first',
        lua: `replaceCommand('ZPOPMIN', ':held:', function(key) return redis.call('ZPOPMAX', key) end)`,
      },
      {
        fault: 'the sweep takes a first run away although its lease holds',
        script: 'upkeep/sweep',
        lua: `misread(':lock$', function(token, key)
          return redis.call('HGET', key:match('(.*):lock$'), 'ats') ~= '1' and token
        end)`,
      },
      {
        // So the runs that the sweep takes away go on, and their results are accepted.
        fault: "another run's lease passes for one's own",
        lua: `misread(':lock$', function(token, key) return callersToken(key) or token end)`,
      },
    ],
  });
  const broken = [...new Set(violations.map(([rule]) => rule))];
  expect(broken).toEqual(expect.arrayContaining(['lost', 'cancelled', 'limit', 'order', 'rerun', 'output']));
  // A quick task can look stale with a sound token check too, if its second claim is the first to start.
  expect(violations).toContainEqual(['stale', expect.stringMatching(/^slow task/)]);
});

test('the harness finds faults planted in payloads, results, rates, undos and pauses', { timeout: LIMIT }, async () => {
  const { violations } = await runChaos({
    ...PLAN,
    // On a busy machine a burst can miss the edge of its window, above all while the bulk lane runs.
    rounds: 6,
    uses: () => false,
    plants: [
      {
        fault: 'an input is damaged on its way to the worker',
        script: 'claim/exchange',
        lua: `editReply(function(reply) replaceText(reply, '€', '?') end)`,
      },
      {
        fault: 'a result is damaged on its way from the worker',
        script: 'claim/exchange',
        lua: `editArguments(function(args) replaceText(args.outcomes, '€', '?') end)`,
      },
      {
        fault: 'the outcomes of the tasks that retention removes are not kept',
        lua: `replaceCommand('HSET', ':outcomes:', function() return 0 end)`,
      },
      {
        fault: 'a rate limit forgets its starts, and has only its fixed windows',
        lua: `misread('}:starts', function() return false end)`,
      },
      {
        fault: "a fan-out does not keep its children's outcomes",
        lua: `replaceCommand('HSET', ':fan%-out%-outcomes:', function() return 0 end)`,
      },
      {
        fault: "a fan-out takes a shard's failed children for completed",
        script: 'fan-out/report',
        lua: `editArguments(function(args)
          for _, news in ipairs(args.summaries or {}) do
            local counts = news[2] and news[2].counts
            if counts then counts.completed, counts.failed = counts.completed + counts.failed, 0 end
          end
        end)`,
      },
      {
        fault: "a shared limit's permits are granted again while they are out",
        lua: `alwaysAnswer('ZCARD', ':permits$', 0)`,
      },
      {
        fault: 'the hold on a shared limit or a queue is ignored',
        lua: `hideField('heldUntil') hideField('drover.heldUntil')`,
      },
      { fault: 'a run does not say what it could not undo', script: 'runs/write', lua: `loseField('d.attention')` },
      {
        fault: 'a pause or a resume drops the jobs that it should move',
        lua: `replaceCommand('RENAMENX', '', function(list) return redis.call('DEL', list) end)`,
      },
      {
        fault: 'the jobs that were dropped around a pause are not looked for',
        lua: `replaceCommand('LRANGE', ':at%-risk$', function(list) redis.call('DEL', list) return {} end)`,
      },
    ],
  });
  expect(sortsOf(violations)).toEqual(
    expect.arrayContaining(['awaited: bulk', 'rate: queue', 'rate: key', 'standing: saga', 'lost: adopted']),
  );
  expect(sortsOf(violations)).toEqual(expect.arrayContaining(['fanOut: outcomes', 'fanOut: counts']));
  expect(sortsOf(violations)).toEqual(expect.arrayContaining(['rate: shared', 'limit: shared']));
  expect(sortsOf(violations)).toContainEqual(expect.stringMatching(/^hold: (sharedLimit|queue)$/));
  expect(violations).toContainEqual(['standing', expect.stringContaining('"isFunction":true')]);
  expect(sortsOf(violations)).not.toContain('stuck: Error');
  for (const side of ['input', 'result']) {
    expect(violations).toContainEqual(['damaged', expect.stringMatching(`"damaged":\\[.*"${side}"`)]);
  }
});

describe('a planted fault', () => {
  const redis = useRedis();

  async function runWith(lua: string) {
    const plants = [{ fault: 'the fault', lua }];
    const script = withPlants(plants, 'read', "#!lua\nreturn redis.call('HGET', KEYS[1], 'name'):upper()");
    await redis.client.hset('task', 'name', 'mail');
    await redis.client.eval(script, 1, 'task', 0).catch(() => {});
    return checkPlants(plants, redis.client);
  }

  test('is refused if it changes nothing', async () => {
    await expect(runWith(`alwaysAnswer('HGET', 'task', 'other')`)).resolves.toBeUndefined();
    await expect(runWith(`hideField('data')`)).rejects.toThrow(/never bit.*: the fault$/);
  });

  test('is refused if it makes a script fail', async () => {
    await expect(runWith(`hideField('name')`)).rejects.toThrow(/must not make a script fail.*attempt to index/);
  });
});
