// Fan-outs in the harness: their tasks, the client's round, and the rule that judges them.
import type { DroverError, FanOutSettled, QueueRef } from 'drovermq';
import { until } from '../../topologies/deployment.js';
import type { Violation } from './checker.js';
import type { Kit } from './client.js';
import type { Excuses } from './excuses.js';
import type { Line, Note } from './ledger.js';
import type { Library } from './releases.js';

export type FanOutEvent =
  /** `error` is the code with which `fanOut` rejected. */
  | { is: 'written'; error?: string }
  | { is: 'child'; index: number }
  /** `listed` counts what `children` yielded, by state, with those whose outcome was not their own as `wrong`. */
  | { is: 'settled'; task: string; input: FanOutSettled; listed?: Record<string, number> };

/** More than one chunk, and more than their queue keeps. */
export const CHILDREN = 600;
const FATES = ['whole', 'broken', 'cancelled'] as const;
const STATES = ['completed', 'failed', 'cancelled', 'expired'] as const;

const fateOf = (n: number) => FATES[n % FATES.length];
const isBad = (index: number) => index % 200 === 7;

export function defineFanOutTasks({ defineTask, PermanentError }: Library, queues: [QueueRef, QueueRef], note: Note) {
  const child = defineTask({
    name: 'child',
    queue: queues[0],
    run({ n, index }: { n: number; index: number }) {
      note('fan-out', n, { is: 'child', index });
      if (isBad(index)) throw new PermanentError(`bad ${index}`);
      return index;
    },
  });
  const settled = defineTask({
    name: 'settled',
    queue: queues[1],
    attempts: 100,
    backoff: 200,
    async run(input: FanOutSettled, ctx) {
      let listed: Record<string, number> | undefined;
      // The first release cannot list them, and a run that has lost its lease may come after the fan-out's deletion.
      if ('children' in ctx.producer && (await ctx.producer.get(input.id))) {
        listed = {};
        for await (const { index, state, result, error } of ctx.producer.children(child, input.id)) {
          const isOwn = state === 'completed' ? result === index : error !== undefined;
          const sort = isOwn ? state : 'wrong';
          listed[sort] = (listed[sort] ?? 0) + 1;
        }
      }
      note('fan-out', input.meta.n as number, { is: 'settled', task: ctx.id, input, listed });
    },
  });
  return { child, settled };
}

/** Writes one fan-out, waits for its `onSettled` to have run, and deletes it. */
export async function fanOutRound({ orders, admin, producer, tasks, ledger, nextNumber }: Kit) {
  if (orders.release === 'first') return undefined;
  const n = nextNumber();
  function* inputs() {
    for (let index = 0; index < CHILDREN; index++) yield { n, index };
    if (fateOf(n) === 'broken') throw new Error('broken');
  }
  const { id, code } = await producer.fanOut(tasks.child, inputs(), { onSettled: tasks.settled, meta: { n } }).then(
    (written) => ({ id: written, code: undefined }),
    (error: DroverError) => error,
  );
  if (id === undefined) return 500;
  ledger.note('fan-out', n, { is: 'written', error: code });
  const insist = (what: string, call: () => Promise<unknown>) => until(`${what} fan-out ${id}`, call, orders.patience);
  if (fateOf(n) === 'cancelled') await insist('Redis cancels', () => producer.dequeue(id));
  await insist('onSettled has run for', async () => {
    // Where every worker is of the first release, this is what tends it.
    await producer.get(id);
    return admin.tasks.count({ queue: 'settled', state: ['completed', 'failed'], input: { id } });
  });
  await insist('Redis deletes', async () => !(await producer.get(id)) || admin.tasks.delete(id));
  return 1500;
}

/** `buried` has the numbers of the fan-outs of which some task was failed for losing its lease too often. */
export function* checkFanOuts(lines: Line[], excuses: Excuses, buried: Set<number>): Generator<Violation> {
  const histories = new Map<number, (FanOutEvent & Omit<Line, 'entry'>)[]>();
  for (const { entry, ...line } of lines) {
    if (entry[0] !== 'fan-out') continue;
    const event = { ...entry[2], ...line };
    if (!histories.get(entry[1])?.push(event)) histories.set(entry[1], [event]);
  }
  for (const [n, events] of histories) {
    const written = events.find((event) => event.is === 'written');
    const [children, ends] = [events.filter((one) => one.is === 'child'), events.filter((one) => one.is === 'settled')];
    const breach = (what: string): Violation => ['fanOut', `${what} in ${n}: ${JSON.stringify({ written, ends })}`];
    const isSure = ({ process, at }: Omit<Line, 'entry'>) =>
      !excuses.mayHaveLost({ process, run: 0, attempt: 1, from: at, to: at });
    const [first] = ends.sort((a, b) => a.at - b.at);
    if (!first) {
      if (written && buried.size === 0) yield breach('unsettled');
      continue;
    }
    if (new Set(ends.map(({ task }) => task)).size > 1) yield breach('twice');
    const sure = children.filter(isSure).map(({ index }) => index);
    if (new Set(sure).size < sure.length) yield breach('repeated');
    // A failover can take back ends that were counted, and so make them happen again, or otherwise.
    if (events.some(({ at }) => excuses.mayBeUndone(at))) continue;

    const { input, listed } = first;
    if (children.some((child) => child.at > first.at && isSure(child) && input.state !== 'cancelled')) {
      yield breach('early');
    }
    if (listed?.wrong) yield breach('outcomes');
    else if (listed && STATES.some((state) => (listed[state] ?? 0) !== input[state])) yield breach('counts');
    const ran = new Set(children.map(({ index }) => index));
    const bad = [...ran].filter(isBad).length;
    const isExact = input.state !== 'cancelled' && !buried.has(n);
    if (
      STATES.reduce((sum, state) => sum + input[state], 0) !== input.total ||
      input.completed > ran.size - bad ||
      (isExact && (input.total !== ran.size || input.failed !== bad || input.completed !== ran.size - bad))
    ) {
      yield breach('counts');
    }
    const mayBeWhole = written?.error === undefined || written.error === 'OUTCOME_UNKNOWN';
    if (input.state === 'completed' && (input.total !== CHILDREN || fateOf(n) === 'broken' || !mayBeWhole)) {
      yield breach('partial');
    }
    if (written && !written.error && input.state === 'failed') yield breach('failed');
  }
}
