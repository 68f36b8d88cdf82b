import { expect, test } from 'vitest';
import { range } from '../topologies/clients.js';
import { useRedis } from '../support/redis.js';
import { check, type Evidence } from './harness/checker.js';
import { CHILDREN } from './harness/fan-outs.js';
import type { Harm } from './harness/faults.js';
import { effectsOf, fateOf, firstNumber, isUndone, keyOf, kindOf, type Kind, type Lane } from './harness/kinds.js';
import type { Entry, Line } from './harness/ledger.js';
import { findLeftovers } from './harness/leftovers.js';
import type { Totals } from './harness/totals.js';
import type { End } from './harness/undo-rule.js';
import { RATE } from './harness/workload.js';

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
  const usual: Evidence = {
    faults: [],
    lease: 10,
    totals: { 'main completed': 1 },
    buried: new Set(),
    ends: new Map(),
    heldTo: 'current',
  };
  const { violations } = await check(lines, { ...usual, ...evidence });
  return [...new Set(violations.map(([rule]) => rule))];
}

const WHOLE = {
  id: 'f',
  state: 'completed',
  meta: {},
  total: CHILDREN,
  completed: 597,
  failed: 3,
  cancelled: 0,
  expired: 0,
} as const;
const fannedOut = [
  line(0, 'p', 'fan-out', 0, { is: 'written' }),
  ...range(CHILDREN).map((index) => line(5, 'a', 'fan-out', 0, { is: 'child', index })),
];
const settled = (at: number, task = 'done', changes = {}) =>
  line(at, 'a', 'fan-out', 0, { is: 'settled', task, input: { ...WHOLE, ...changes } });

const n = first('plain');
const rerun = [sent(n), began(n, 50), ...ran(n, 200, 'b')];
const twoResults = [...ran(n, 1), ...ran(n, 200, 'b')];
const failover = (from: number, to: number) => fault({ takesLeases: 'all', rollsBack: true }, from, to);
const [before, after] = numbers('ordered').filter((one) => keyOf(one) === keyOf(first('ordered'))) as [number, number];
const flow = numbers('workflow').find((one) => !isUndone(one))!;
const undone = numbers('workflow').find(isUndone)!;
const effects = (steps: string[], of = flow) => steps.map((step, at) => line(at, 'a', 'effect', of, step, ''));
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

const cutThen = (cutAt: number, { faults, totals }: ReturnType<typeof cutOff>) => ({
  faults: [...fault({ cutsCalls: true }, cutAt, cutAt).faults, ...faults],
  totals: { ...totals, 'main completed': 1 },
});

const saga = numbers('saga').find((one) => fateOf(one) === 'declined')!;
const refundedAndCompleted = ['charge', 'refund', 'pack', 'confirm'].map((step, at) =>
  line(at * 20, 'a', 'effect', saga, step, ''),
);
const intercepted = numbers('saga').find((one) => fateOf(one) === 'thrown before')!;
const gaveUp = (code?: string) => ({
  ends: new Map<number, End>([[intercepted, { state: 'failed', notUndone: ['charge: no'], code }]]),
  ...counts({ 'sagas failed': 1 }),
});
const ended = (state: End['state'], ...notUndone: string[]) => ({
  ends: new Map([[saga, { state, notUndone }]]),
  ...counts({ [`sagas ${state}`]: 1 }),
});
const oneSaga = counts({ 'sagas completed': 1 });
const onTicket = (step: string, ticket: string) => line(0, 'a', 'effect', saga, step, ticket);

/** Tasks of a lane that Redis let start at these times, and that all reached their handlers at once. */
const granted = (lane: Lane, times: number[], step = 1) =>
  times.flatMap((time, index) => {
    const one = firstNumber(1, lane) + index * step;
    return ran(one, 1).toSpliced(1, 0, line(2, 'a', 'granted', one, one, time));
  });
const burst = (time: number, count = RATE.max) => Array<number>(count).fill(time);
const atTheEdge = [0, ...burst(RATE.per - 1, RATE.max - 1), ...burst(RATE.per)];
const rated = (count: number) => counts({ 'rated completed': count });
const keyed = counts({ 'keyed completed': 2 * RATE.max });

const holder = firstNumber(1, 'shared') + 2;
/** A task that is granted its start at `time`, beside one whose hold is in force from 100 to 200. */
const besideHold = (time: number) => [
  ...ran(holder, 1).slice(0, 2),
  line(20, 'a', 'started', holder, 0, 2),
  line(21, 'a', 'held', holder, 0, 100, 200),
  line(22, 'a', 'ended', holder, 0),
  ...ran(holder + 1, 10).toSpliced(1, 0, line(11, 'a', 'granted', holder + 1, holder + 1, time)),
];
const twoShared = counts({ 'shared completed': 2 });

const awaited = (one: number, outcome: string) => [sent(one), ...ran(one, 1), line(9, 'p', 'awaited', one, outcome)];
const bulk = awaited(firstNumber(1, 'bulk'), 'NOT_FOUND');
const oneBulk = counts({ 'bulk completed': 1 });

/** What a watcher got, as the numbers of each run's values. */
function watched(runs: string[], end = 'completed') {
  const values = runs.flatMap((digits, run) =>
    Array.from(digits, (digit): [number, number] => [run + 1, Number(digit)]),
  );
  return [...ran(n, 1), line(9, 'p', 'watched', n, { values, end })];
}

test.for<[string, Line[], Partial<Evidence>, string[]]>([
  ['a task that ran once', [sent(n), ...ran(n, 1)], {}, []],
  ['a start during a hold', besideHold(150), twoShared, ['hold']],
  ['a start at its end', besideHold(200), twoShared, []],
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
  ['a result long after one that a failover undid', twoResults, failover(0, 20), []],
  ['a result in a failover long after one that stood', twoResults, failover(190, 220), ['rerun']],
  ['a task that ran unacknowledged, and that a failover took', ran(n, 1), { ...none, ...failover(0, 20) }, []],
  ['the same if its run did not end', [began(n, 1)], { ...none, ...failover(0, 20) }, []],
  ['the same if it was acknowledged', [sent(n), ...ran(n, 1)], { ...none, ...failover(0, 20) }, ['lost']],
  ['a refused task that ran', [line(0, 'p', 'refused', n, 'plain', 0), ...ran(n, 1)], none, ['refused']],
  ['a rerun after a fault of its worker', rerun, fault({ takesLeases: 'a' }), []],
  ['a rerun after a fault of another worker', rerun, fault({ takesLeases: 'c' }), ['rerun']],
  ['a rerun after a fault that takes no lease', rerun, fault({}), ['rerun']],
  ['a rerun long after the fault', rerun, fault({ takesLeases: 'a' }, 0, 20), ['rerun']],
  ['a rerun of an outcome that a block held up during a fault', [...unsent, ...block(3, 'a')], cutOff(20, 31), []],
  ['the same held up by a cut', unsent, cutThen(11, cutOff(20, 31)), []],
  ['the same with a cut that came much later', unsent, cutThen(15, cutOff(20, 31)), ['rerun']],
  ['one with the block in another worker', [...unsent, ...block(3, 'c')], cutOff(20, 31), ['rerun']],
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
  ['all the output of a run, after a part of an earlier one', watched(['01', '012345']), {}, []],
  ['output with a gap', watched(['01345']), {}, ['output']],
  ['the same in a failover', watched(['01345']), failover(0, 20), []],
  ['output with a value twice', watched(['0122345']), {}, ['output']],
  ['output that stops short', watched(['0123']), {}, ['output']],
  ['a watch that never got the end', watched(['012345'], 'NOT_FOUND'), failover(0, 20), ['output']],
  ['a slot with two tasks', [line(0, 'a', 'slot', 500, 'x'), line(1, 'a', 'slot', 500, 'y')], none, ['slots']],
  ['a slot with none', [line(0, 'a', 'slot', 500, 'x'), line(1, 'a', 'slot', 1500, 'y')], none, ['slots']],
  ['a whole workflow', effects(effectsOf(flow)), oneFlow, []],
  ['a workflow that was undone', effects(effectsOf(undone), undone), counts({ 'flows failed': 1 }), []],
  ['a workflow whose end Redis does not have', effects(effectsOf(flow)), none, ['lost']],
  ['a workflow that ended twice', effects(effectsOf(flow)), counts({ 'flows completed': 2 }), ['twice']],
  ['a workflow that stopped short', effects(effectsOf(flow).slice(0, -1)), oneFlow, ['standing', 'effects']],
  ['a step that ran twice', effects(['reserve', ...effectsOf(flow)]), oneFlow, ['rerun']],
  ['a saga that completed', effects(['charge', 'pack', 'confirm'], saga), oneSaga, []],
  ['a saga that was undone', effects(['charge', 'pack', 'unpack', 'refund'], saga), ended('cancelled'), []],
  ['a saga that lists what it left', effects(['charge', 'pack', 'unpack'], saga), ended('failed', 'charge: no'), []],
  ['a saga that lists only a part', effects(['charge', 'pack'], saga), ended('failed', 'charge: no'), ['standing']],
  ['a saga that failed and says nothing', effects(['charge'], saga), ended('failed'), ['standing']],
  ['the same after its last step', effects(['charge', 'confirm'], saga), ended('failed'), ['standing']],
  ['the same once retention has removed it', effects(['charge'], saga), counts({ 'sagas failed': 1 }), ['standing']],
  [
    'the same when it was buried',
    effects(['charge'], saga),
    { ...ended('failed'), buried: new Set([saga]) },
    ['standing'],
  ],
  ['the same after a failover', effects(['charge'], saga), { ...ended('failed'), ...fault({ rollsBack: true }) }, []],
  [
    'a saga that completed after a failover forgot its cancellation',
    [line(10, 'p', 'dequeued', saga, 'cancelling'), ...refundedAndCompleted],
    { ...oneSaga, ...failover(0, 20) },
    [],
  ],
  [
    'the same with no cancellation',
    refundedAndCompleted,
    { ...oneSaga, ...failover(0, 20) },
    ['standing', 'twice', 'lost'],
  ],
  ['a refund of another ticket', [onTicket('charge', 'x'), onTicket('refund', 'y')], ended('failed'), ['standing']],
  [
    'a saga that completed with another ticket',
    [onTicket('charge', 'x'), onTicket('confirm', 'y')],
    oneSaga,
    ['standing'],
  ],
  ['a saga that middleware ended', effects(['charge'], intercepted), gaveUp(), ['effects']],
  ['the same ended by the death of its worker', effects(['charge'], intercepted), gaveUp('PROCESS_DIED'), []],
  ['a saga that never started', [sent(saga)], none, ['lost']],
  ['a queue at its rate', granted('rated', [...burst(0), ...burst(RATE.per)]), rated(2 * RATE.max), []],
  ['one start too many', granted('rated', [...burst(0), RATE.per - 1]), rated(RATE.max + 1), ['rate']],
  ["a burst at a window's edge", granted('rated', atTheEdge), rated(2 * RATE.max), ['rate']],
  ['the same of the first release', granted('rated', atTheEdge), { ...rated(2 * RATE.max), heldTo: 'first' }, []],
  [
    'more than that allowed',
    granted('rated', burst(0, 2 * RATE.max + 1)),
    { ...rated(2 * RATE.max + 1), heldTo: 'first' },
    ['rate'],
  ],
  ['two keys, each at its rate', granted('keyRated', burst(0, 2 * RATE.max)), keyed, []],
  ['one key at twice its rate', granted('keyRated', burst(0, 2 * RATE.max), 2), keyed, ['rate']],
  ['a result that arrived', awaited(n, 'arrived'), {}, []],
  ['a result that did not, whatever the fault', awaited(n, 'TIMEOUT'), fault({ takesLeases: 'all' }), ['awaited']],
  ['a wait that an outage ended', awaited(n, 'NOT_SENT'), {}, ['awaited']],
  ['the same of the first release', awaited(n, 'NOT_SENT'), { heldTo: 'first' }, []],
  ['a result that default retention dropped', bulk, oneBulk, ['awaited']],
  ['the same in a full Redis', bulk, { ...oneBulk, ...fault({ fillsRedis: true }) }, []],
  ['a fan-out that settled', [...fannedOut, settled(9)], counts({}), []],
  ['one that did not', fannedOut, counts({}), ['fanOut']],
  ['one that settled twice', [...fannedOut, settled(9), settled(9, 'again')], counts({}), ['fanOut']],
  ['one that settled before its children', [...fannedOut, settled(1)], counts({}), ['fanOut']],
  ['one that miscounted', [...fannedOut, settled(9, 'done', { completed: 596, failed: 4 })], counts({}), ['fanOut']],
  ['a damaged input', [...ran(n, 1), line(2, 'a', 'damaged', n, 'input')], {}, ['damaged']],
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
  expect((await findLeftovers(redis.client, () => 1)).sort()).toEqual(['d:own:{q}:held:key', 'd:{q}:forgotten']);
  expect(await findLeftovers(redis.client, () => 0)).toContain('d:{q}:completed');
});
