import { expect, test } from 'vitest';
import { range } from '../topologies/clients.js';
import { useRedis } from '../support/redis.js';
import { check, type Evidence } from './harness/checker.js';
import type { Harm } from './harness/faults.js';
import type { Entry, Kind, Line } from './harness/ledger.js';
import { findLeftovers } from './harness/leftovers.js';
import { effectsOf, keyOf, kindOf } from './harness/workload.js';

const redis = useRedis();
const numbers = (kind: Kind) => range(8000).filter((n) => kindOf(n) === kind);
const first = (kind: Kind) => numbers(kind)[0]!;
const line = (at: number, process: string, ...entry: Entry): Line => ({ at, process, entry });
const sent = (n: number) => line(0, 'p', 'acknowledged', n, kindOf(n), 0);
const began = (n: number, at: number, worker = 'a') => line(at, worker, 'started', n, n, 1);
const ran = (n: number, at: number, worker = 'a', until = at + 5) => [
  began(n, at, worker),
  line(until, worker, 'ended', n, n),
  line(until + 1, worker, 'recorded', n, n),
];
const fault = (harm: Harm, from = 0, to = 100) => ({ faults: [{ name: 'fault', from, to, harms: [harm] }] });

async function broken(lines: Line[], evidence: Partial<Evidence> = {}) {
  const { violations } = await check(lines, { faults: [], lease: 10, completed: 1, buried: new Set(), ...evidence });
  return [...new Set(violations.map(([rule]) => rule))];
}

const n = first('plain');
const rerun = [sent(n), began(n, 50), ...ran(n, 200, 'b')];
const [before, after] = numbers('ordered').filter((one) => keyOf(one) === keyOf(first('ordered'))) as [number, number];
const effects = (steps: string[]) => steps.map((step, at) => line(at, 'a', 'effect', first('workflow'), step));
const none = { completed: 0 };

test.for<[string, Line[], Partial<Evidence>, string[]]>([
  ['a task that ran once', [sent(n), ...ran(n, 1)], {}, []],
  ['a task that never ran', [sent(n)], none, ['lost']],
  ['a result that Redis does not have', [sent(n), ...ran(n, 1)], none, ['lost']],
  ['more results in Redis than tasks', [sent(n), ...ran(n, 1)], { completed: 2 }, ['twice']],
  ['two results', [...ran(n, 1), ...ran(n, 9, 'b')], fault({ takesLeases: 'all' }), ['twice']],
  ['a refused task that ran', [line(0, 'p', 'refused', n, 'plain', 0), ...ran(n, 1)], none, ['refused']],
  ['a rerun after a fault of its worker', rerun, fault({ takesLeases: 'a' }), []],
  ['a rerun after a fault of another worker', rerun, fault({ takesLeases: 'c' }), ['rerun']],
  ['a rerun after a fault that takes no lease', rerun, fault({}), ['rerun']],
  ['a rerun long after the fault', rerun, fault({ takesLeases: 'a' }, 0, 20), ['rerun']],
  ['a stale result', [...ran(n, 1, 'a', 90), began(n, 50, 'b')], fault({ takesLeases: 'all' }), ['stale']],
  [
    'a cancelled task that started',
    [line(0, 'p', 'dequeued', first('cancelled'), 'cancelled'), began(first('cancelled'), 5)],
    none,
    ['cancelled'],
  ],
  ['a delayed task that ran early', [sent(first('delayed')), ...ran(first('delayed'), 100)], {}, ['early']],
  [
    'a queue at its limit',
    numbers('limited')
      .slice(0, 3)
      .flatMap((one) => ran(one, 1)),
    { completed: 3 },
    [],
  ],
  [
    'a queue past its limit',
    numbers('limited')
      .slice(0, 4)
      .flatMap((one) => ran(one, 1)),
    { completed: 4 },
    ['limit'],
  ],
  [
    'a key out of order',
    [sent(before), sent(after), ...ran(after, 1), ...ran(before, 20)],
    { completed: 2 },
    ['order'],
  ],
  [
    'two of a key at once',
    [sent(before), sent(after), ...ran(before, 1), ...ran(after, 2)],
    { completed: 2 },
    ['order'],
  ],
  ['a slot with two tasks', [line(0, 'a', 'slot', 500, 'x'), line(1, 'a', 'slot', 500, 'y')], none, ['slots']],
  ['a slot with none', [line(0, 'a', 'slot', 500, 'x'), line(1, 'a', 'slot', 1500, 'y')], none, ['slots']],
  ['a whole workflow', effects(effectsOf(first('workflow'))), none, []],
  ['a workflow that stopped short', effects(effectsOf(first('workflow')).slice(0, -1)), none, ['effects']],
  ['a step that ran twice', effects(['reserve', ...effectsOf(first('workflow'))]), none, ['rerun']],
])('the checker judges %s', async ([, lines, evidence, rules]) => {
  expect(await broken(lines, evidence)).toEqual(rules);
});

test('the checker finds keys that retention does not explain', async () => {
  await redis.client
    .multi()
    .zadd('d:{q}:completed', 1, 'kept')
    .hset('d:{q}:kept', 'name', 'x')
    .hset('d:{q}:forgotten', 'name', 'x')
    .zadd('d:own:{q}:held:key', 1, 'x')
    .set('d:own:{q}:receipt:1', 1, 'EX', 600)
    .exec();
  expect((await findLeftovers(redis.client, 1)).sort()).toEqual(['d:own:{q}:held:key', 'd:{q}:forgotten']);
  expect(await findLeftovers(redis.client, 0)).toContain('d:{q}:completed');
});
