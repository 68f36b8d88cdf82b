import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TaskContext } from 'drovermq';
import { z } from 'zod';
import { fateOf, isUndone, keyOf, kindOf, rateKeyOf } from './kinds.js';
import type { Note } from './ledger.js';
import { payloadOf } from './payloads.js';
import type { Library, Release } from './releases.js';

export const LIMIT = 3;
export const DELAY = 400;
export const PERIOD = 500;
export const RATE = { max: 10, per: 1000 };
export const ADOPTED = { prefix: 'bull', name: '{adopted}' };
/** How many completed tasks a queue keeps: most of them, the one of large payloads, and one that has no `keep`. */
export const KEPT = { usual: 300, sized: 12, byDefault: 10_000 };
/** The effect that undoes each effect that has an undo. */
export const UNDOS: Record<string, string> = { reserve: 'release', charge: 'refund', pack: 'unpack' };

export interface WorkloadSettings {
  shards: number;
  /** How many failed and cancelled tasks each queue keeps. */
  keepFailed: number;
  /** The release whose guarantees are tested. For the first, the workload asks for nothing that it did not promise. */
  heldTo: Release;
}

export interface Input {
  n: number;
  /** Milliseconds for which to block the event loop. */
  block?: number;
  /** The size of the payload, and of the one to return. */
  size?: number;
  payload?: string;
}

export type Result = readonly [n: number, run: number, payload?: string];
export type Workload = ReturnType<typeof defineWorkload>;

/** Tasks of every kind, whose handlers write down what they do. */
export function defineWorkload(
  { defineQueue, defineTask, defineWorkflow, PermanentError }: Library,
  { shards, keepFailed, heldTo }: WorkloadSettings,
  note: Note = () => {},
) {
  const keeping = (count: number) => ({ keep: { completed: { count }, failed: { count: keepFailed } } });
  const queue = (name: string, more = {}) => defineQueue({ name, ...keeping(KEPT.usual), ...more });
  const [main, side] = [queue('main', { shards }), queue('side')];
  let runs = 0;

  async function run({ n, block, size, payload }: Input, ctx: TaskContext): Promise<Result> {
    const [run, kind] = [++runs, kindOf(n)];
    note('started', n, run, ctx.attempt);
    if (block) {
      note('blocking', n, run);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, block);
    }
    if (kind === 'slow') await sleep(1000);
    if (kind === 'limited' || kind === 'ordered') await sleep(5);
    if (kind === 'rated' || kind === 'keyRated') {
      // This is when Redis granted the start, which no delay on the way here can move.
      const grantedAt = (await ctx.producer.get(ctx.id).catch(() => undefined))?.startedAt;
      if (grantedAt) note('granted', n, run, grantedAt.getTime());
    }
    if (size !== undefined && payload !== payloadOf(n, 'input', size)) note('damaged', n, 'input');
    const result: Result = size === undefined ? [n, run] : [n, run, payloadOf(n, 'result', size)];
    note('ended', n, run);
    if (kind === 'doomed') throw new PermanentError('doomed');
    if (kind === 'flaky' && ctx.attempt === 1) throw new Error('flaky');
    return result;
  }

  const effect = (step: string) => (ctx: { input: Input & { ticket?: string } }) =>
    note('effect', ctx.input.n, step, ctx.input.ticket ?? '');
  const ship = defineTask({ name: 'ship', queue: side, run: (_: Input, ctx) => effect('ship')(ctx) });
  const workflow = defineWorkflow<Input>({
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
  });

  // Where a saga ends depends on the faults. Its effects name a ticket, and only an undo of that ticket undoes them.
  const isCurrent = heldTo === 'current';
  const saga = defineWorkflow({
    name: 'saga',
    queue: queue('sagas', { onOrphan: isCurrent ? 'fail' : 'retry' }),
    input: z.object({ n: z.number(), ticket: z.string().default(isCurrent ? () => randomUUID() : () => '') }),
    steps: (w) => [
      w.step('charge', effect('charge'), {
        undo(ctx) {
          if (fateOf(ctx.input.n) === 'unpaid') throw new PermanentError('unpaid');
          effect('refund')(ctx);
        },
      }),
      w.sleep('rest', 100),
      // It takes a while, so that faults meet it.
      w.step('pack', (ctx) => sleep(300, effect('pack')(ctx)), { undo: effect('unpack') }),
      w.step('confirm', (ctx) => {
        if (['declined', 'unpaid'].includes(fateOf(ctx.input.n))) throw new PermanentError('declined');
        effect('confirm')(ctx);
      }),
    ],
  });

  const rateKey = { of: ({ n }: Input) => rateKeyOf(n), concurrency: 100, rateLimit: RATE };
  return {
    work: defineTask({ name: 'work', queue: main, backoff: 50, run }),
    ordered: defineTask({ name: 'ordered', queue: main, key: { of: ({ n }: Input) => keyOf(n), ordered: true }, run }),
    limited: defineTask({ name: 'limited', queue: queue('limited', { concurrency: LIMIT }), run }),
    cancelled: defineTask({ name: 'cancelled', queue: side, run }),
    sized: defineTask({ name: 'sized', queue: queue('sized', keeping(KEPT.sized)), run }),
    bulk: defineTask({ name: 'bulk', queue: 'bulk', run }),
    rated: defineTask({ name: 'rated', queue: queue('rated', { rateLimit: RATE }), run }),
    keyRated: defineTask({ name: 'keyRated', queue: queue('keyed', { shards }), key: rateKey, run }),
    adopted: defineTask({ name: 'adopted', queue: queue('adopted', { bullmq: ADOPTED }), run }),
    tick: defineTask({ name: 'tick', queue: side, run: (_, ctx) => note('slot', ctx.scheduledFor.getTime(), ctx.id) }),
    ship,
    workflow,
    saga,
  };
}
