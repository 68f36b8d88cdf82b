import { setTimeout as sleep } from 'node:timers/promises';
import { defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import type { Kind, openLedger } from './ledger.js';

export const LIMIT = 3;
export const DELAY = 400;
export const PERIOD = 500;
/** A task's number is its producer's times this, plus a count. */
export const PER_PRODUCER = 1e8;
const KEYS = 7;

/** Of every 2,000 tasks. The rest are plain. */
const MIX = { ordered: 40, flaky: 10, delayed: 10, cancelled: 10, limited: 10, workflow: 3, slow: 3, doomed: 1 };
const KINDS = Object.entries(MIX).flatMap(([kind, count]) => Array<Kind>(count).fill(kind as Kind));

/** The multiplier scatters the kinds among the plain tasks. */
export const kindOf = (n: number): Kind => KINDS[((n % 2000) * 777) % 2000] ?? 'plain';
/** Neighbours share a key, so that they are ready together. */
export const keyOf = (n: number) => `${Math.floor(n / PER_PRODUCER)}.${Math.floor(n / 2000) % KEYS}`;
export const isUndone = (n: number) => n % 3 === 0;
export const effectsOf = (n: number) =>
  isUndone(n) ? ['reserve', 'ship', 'fail', 'release'] : ['reserve', 'ship', 'confirm'];

export interface WorkloadSettings {
  shards: number;
  /** How many failed and cancelled tasks each queue keeps. */
  keepFailed: number;
}

export interface Input {
  n: number;
  /** Milliseconds for which to block the event loop. */
  block?: number;
}

/** Tasks of every kind, whose handlers write down what they do. */
export function defineWorkload(
  { shards, keepFailed }: WorkloadSettings,
  note: ReturnType<typeof openLedger>['note'] = () => {},
) {
  const keep = { completed: { count: 300 }, failed: { count: keepFailed } };
  const queue = (name: string, more = {}) => defineQueue({ name, keep, ...more });
  const [main, side] = [queue('main', { shards }), queue('side')];
  let runs = 0;

  async function run({ n, block }: Input, { attempt }: { attempt: number }) {
    const [run, kind] = [++runs, kindOf(n)];
    note('started', n, run, attempt);
    if (block) {
      note('blocking', n, run);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, block);
    }
    if (kind === 'slow') await sleep(1000);
    if (kind === 'limited' || kind === 'ordered') await sleep(5);
    note('ended', n, run);
    if (kind === 'doomed') throw new PermanentError('doomed');
    if (kind === 'flaky' && attempt === 1) throw new Error('flaky');
    return [n, run] as const;
  }

  const effect = (step: string) => (ctx: { input: Input }) => note('effect', ctx.input.n, step);
  const ship = defineTask({ name: 'ship', queue: side, run: (_: Input, ctx) => effect('ship')(ctx) });
  return {
    work: defineTask({ name: 'work', queue: main, backoff: 50, run }),
    ordered: defineTask({ name: 'ordered', queue: main, key: { of: ({ n }: Input) => keyOf(n), ordered: true }, run }),
    limited: defineTask({ name: 'limited', queue: queue('limited', { concurrency: LIMIT }), run }),
    cancelled: defineTask({ name: 'cancelled', queue: side, run }),
    tick: defineTask({ name: 'tick', queue: side, run: (_, ctx) => note('slot', ctx.scheduledFor.getTime(), ctx.id) }),
    ship,
    workflow: defineWorkflow<Input>({
      name: 'order',
      queue: queue('flows'),
      steps: (w) => [
        w.step('reserve', effect('reserve'), { undo: effect('release') }),
        w.sleep('rest', 100),
        w.call('ship', ship, (ctx) => ctx.input),
        w.step('confirm', (ctx) => {
          effect(isUndone(ctx.input.n) ? 'fail' : 'confirm')(ctx);
          if (isUndone(ctx.input.n)) throw new PermanentError('doomed');
        }),
      ],
    }),
  };
}
