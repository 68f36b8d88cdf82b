import { expect, test } from 'vitest';
import { runChaos } from './harness/chaos.js';
import { checkPlants } from '../support/plants.js';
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
      // Acknowledges the last task of each batch without storing it.
      [
        'enqueue/lua/add',
        'local ids,',
        "if base:find('main') then for _ = 1, 6 do table.remove(tasks) end end local ids,",
      ],
      ['tasks/lua/cancel', 'outcome = cancelTask(args.id)', "outcome = 'cancelled'"],
      ['queues/lua/queue', 'concurrency = tonumber(meta[2])', 'concurrency = nil'],
      ['limits/lua/keys', 'ZPOPMIN', 'ZPOPMAX'],
      [
        'upkeep/lua/rescue',
        'if not lock then',
        "if not lock or redis.call('HGET', base .. ids[index], 'ats') == '1' then",
      ],
      // Accepts the results of the runs whose tasks the line above takes away.
      ['leases/lua/lease', 'return lock == token', 'return true'],
    ],
  });
  const broken = [...new Set(violations.map(([rule]) => rule))];
  expect(broken).toEqual(expect.arrayContaining(['lost', 'cancelled', 'limit', 'order', 'rerun']));
  // A quick task can look stale with a sound token check too, if its second claim is the first to start.
  expect(violations).toContainEqual(['stale', expect.stringMatching(/^slow task/)]);
});

test('the harness finds faults planted in payloads, results, rates, undos and pauses', { timeout: LIMIT }, async () => {
  const { violations } = await runChaos({
    ...PLAN,
    rounds: 3,
    uses: () => false,
    plants: [
      ['claim/lua/claim', "id, fields[1], fields[2] or ''", "id, fields[1], (string.gsub(fields[2] or '', '€', '?'))"],
      [
        'claim/lua/exchange',
        'local type, keepsLock =',
        "if asked == 'completed' then value = value:gsub('€', '?') end local type, keepsLock =",
      ],
      ['results/lua/outcomes', "callMany('HSET', pageKey(page), entries)", ''],
      // Leaves only the fixed windows.
      ['limits/lua/start-log', 'if stored[at + 1] + per >= now then', 'if false then'],
      ['runs/lua/write', "set('d.attention', change.attention)", ''],
      // Drops the jobs of a pause, and does not find them again.
      ['stock/lua/lists', "call('RENAMENX', other, home)", "call('DEL', other)"],
      ['stock/lua/tend-list', 'pushReady(id, 0)', ''],
    ],
  });
  expect(sortsOf(violations)).toEqual(
    expect.arrayContaining(['awaited: bulk', 'rate: queue', 'rate: key', 'standing: saga', 'lost: adopted']),
  );
  for (const side of ['input', 'result']) {
    expect(violations).toContainEqual(['damaged', expect.stringMatching(`"damaged":\\[.*"${side}"`)]);
  }
});

test('a planted fault that the Lua has moved away from is refused', () => {
  expect(() => checkPlants([['enqueue/lua/add', 'no such line', '']])).toThrow(
    'enqueue/lua/add.lua has 0 of: no such line',
  );
});
