import { expect, test } from 'vitest';
import { range } from '../topologies/clients.js';
import { useRedis } from '../support/redis.js';
import { check, type Evidence } from './harness/checker.js';
import type { Harm } from './harness/faults.js';
import type { Entry, Kind, Line } from './harness/ledger.js';
import { findLeftovers } from './harness/leftovers.js';
import type { Totals } from './harness/totals.js';
import { effectsOf, isUndone, keyOf, kindOf } from './harness/workload.js';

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
const counts = (totals: Totals) => ({ totals });

async function broken(lines: Line[], evidence: Partial<Evidence> = {}) {
  const usual = { faults: [], lease: 10, totals: { 'main completed': 1 }, buried: new Set<number>() };
  const { violations } = await check(lines, { ...usual, ...evidence });
  return [...new Set(violations.map(([rule]) => rule))];
}

const n = first('plain');
const rerun = [sent(n), began(n, 50), ...ran(n, 200, 'b')];
const [before, after] = numbers('ordered').filter((one) => keyOf(one) === keyOf(first('ordered'))) as [number, number];
const flow = numbers('workflow').find((one) => !isUndone(one))!;
const undone = numbers('workflow').find(isUndone)!;
const effects = (steps: string[], of = flow) => steps.map((step, at) => line(at, 'a', 'effect', of, step));
const [none, oneFlow] = [counts({}), counts({ 'flows completed': 1 })];
const doomed = ran(first('doomed'), 1).slice(0, 2);
const dequeued = (outcome: string) => [line(0, 'p', 'dequeued', first('cancelled'), outcome)];

const blocker = numbers('plain')[1]!;
const block = (at: number, worker: string) =>
  ran(blocker, at, worker, at + 30).toSpliced(1, 0, line(at, worker, 'blocking', blocker, blocker));
const unsent = [began(n, 1), line(2, 'a', 'ended', n, n), ...ran(n, 200, 'b')];
const late = [...ran(n, 25, 'b'), began(n, 34)];
const cutOff = (from: number, to: number) => ({
  ...fault({ takesLeases: 'a' }, from, to),
  ...counts({ 'main completed': 2 }),
});

test.for<[string, Line[], Partial<Evidence>, string[]]>([
  ['a task that ran once', [sent(n), ...ran(n, 1)], {}, []],
  ['a task that never ran', [sent(n)], none, ['lost']],
  ['a result that Redis does not have', [sent(n), ...ran(n, 1)], none, ['lost']],
  ['more results in Redis than tasks', [sent(n), ...ran(n, 1)], counts({ 'main completed': 2 }), ['twice']],
  ['a task that both completed and failed', ran(n, 1), counts({ 'main completed': 1, 'main failed': 1 }), ['twice']],
  ['a task that was also cancelled', ran(n, 1), counts({ 'main completed': 1, 'main cancelled': 1 }), ['twice']],
  ['a failure', doomed, counts({ 'main failed': 1 }), []],
  ['a failure that Redis does not have', doomed, none, ['lost']],
  ['a buried task', [sent(n)], { ...counts({ 'main failed': 1 }), buried: new Set([n]) }, []],
  ['a cancellation that Redis does not have', dequeued('cancelled'), none, ['lost']],
  ['a cancellation that was counted twice', dequeued('cancelled'), counts({ 'side cancelled': 2 }), ['twice']],
  [
    'a cancellation that a failover may have undone',
    dequeued('cancelled'),
    { ...none, ...fault({ rollsBack: true }) },
    [],
  ],
  ['an unanswered cancellation that took effect', dequeued('asked'), counts({ 'side cancelled': 1 }), []],
  ['an unanswered cancellation that took none', dequeued('asked'), none, []],
  ['two results', [...ran(n, 1), ...ran(n, 9, 'b')], fault({ takesLeases: 'all' }), ['twice']],
  ['a refused task that ran', [line(0, 'p', 'refused', n, 'plain', 0), ...ran(n, 1)], none, ['refused']],
  ['a rerun after a fault of its worker', rerun, fault({ takesLeases: 'a' }), []],
  ['a rerun after a fault of another worker', rerun, fault({ takesLeases: 'c' }), ['rerun']],
  ['a rerun after a fault that takes no lease', rerun, fault({}), ['rerun']],
  ['a rerun long after the fault', rerun, fault({ takesLeases: 'a' }, 0, 20), ['rerun']],
  ['a rerun of an outcome that a block held up during a fault', [...unsent, ...block(3, 'a')], cutOff(20, 31), []],
  ['the same with the block in another worker', [...unsent, ...block(3, 'c')], cutOff(20, 31), ['rerun']],
  ['the same with a block that began much later', [...unsent, ...block(15, 'a')], cutOff(20, 31), ['rerun']],
  ['the same with a fault long after the block', [...unsent, ...block(3, 'a')], cutOff(50, 60), ['rerun']],
  ['a start that a block held up during a fault', [...block(3, 'a'), ...late], cutOff(5, 20), []],
  ['a late start that no block explains', [...block(3, 'c'), ...late], cutOff(5, 20), ['rerun', 'stale']],
  ['a stale result', [...ran(n, 1, 'a', 90), began(n, 50, 'b')], fault({ takesLeases: 'all' }), ['stale']],
  [
    'a cancelled task that started',
    [line(0, 'p', 'dequeued', first('cancelled'), 'cancelled'), began(first('cancelled'), 5)],
    counts({ 'side cancelled': 1 }),
    ['cancelled'],
  ],
  ['a delayed task that ran early', [sent(first('delayed')), ...ran(first('delayed'), 100)], {}, ['early']],
  [
    'a queue at its limit',
    numbers('limited')
      .slice(0, 3)
      .flatMap((one) => ran(one, 1)),
    counts({ 'limited completed': 3 }),
    [],
  ],
  [
    'a queue past its limit',
    numbers('limited')
      .slice(0, 4)
      .flatMap((one) => ran(one, 1)),
    counts({ 'limited completed': 4 }),
    ['limit'],
  ],
  [
    'a key out of order',
    [sent(before), sent(after), ...ran(after, 1), ...ran(before, 20)],
    counts({ 'main completed': 2 }),
    ['order'],
  ],
  [
    'two of a key at once',
    [sent(before), sent(after), ...ran(before, 1), ...ran(after, 2)],
    counts({ 'main completed': 2 }),
    ['order'],
  ],
  ['a slot with two tasks', [line(0, 'a', 'slot', 500, 'x'), line(1, 'a', 'slot', 500, 'y')], none, ['slots']],
  ['a slot with none', [line(0, 'a', 'slot', 500, 'x'), line(1, 'a', 'slot', 1500, 'y')], none, ['slots']],
  ['a whole workflow', effects(effectsOf(flow)), oneFlow, []],
  ['a workflow that was undone', effects(effectsOf(undone), undone), counts({ 'flows failed': 1 }), []],
  ['a workflow whose end Redis does not have', effects(effectsOf(flow)), none, ['lost']],
  ['a workflow that ended twice', effects(effectsOf(flow)), counts({ 'flows completed': 2 }), ['twice']],
  ['a workflow that stopped short', effects(effectsOf(flow).slice(0, -1)), oneFlow, ['effects']],
  ['a step that ran twice', effects(['reserve', ...effectsOf(flow)]), oneFlow, ['rerun']],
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
