import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Flow, TaskContext } from 'drovermq';
import { z } from 'zod';
import { defineFanOutTasks } from './fan-outs.js';
import { fateOf, isUndone, keyOf, kindOf, rateKeyOf } from './kinds.js';
import type { Note } from './ledger.js';
import { emitValues } from './output.js';
import { payloadOf } from './payloads.js';
import type { Library, Release } from './releases.js';
import { holdOnce, sharedKeyOf } from './shared-lane.js';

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
  /** Whether half of the workflows are functions, which the first release does not have. */
  hasFunctions: boolean;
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
  library: Library,
  { shards, keepFailed, heldTo, hasFunctions }: WorkloadSettings,
  note: Note = () => {},
) {
  const { defineQueue, defineTask, defineWorkflow, PermanentError } = library;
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
    // The first release, which has no functions, cannot emit either.
    if (kind === 'awaited' && hasFunctions) await emitValues(ctx);
    if (kind === 'slow') await sleep(1000);
    if (kind === 'limited' || kind === 'ordered') await sleep(5);
    if (kind === 'shared') await sleep(30);
    if (kind === 'rated' || kind === 'keyRated' || kind === 'shared') {
      // This is when Redis granted the start, which no delay on the way here can move.
      const grantedAt = (await ctx.producer.get(ctx.id).catch(() => undefined))?.startedAt;
      if (grantedAt) note('granted', n, run, grantedAt.getTime());
    }
    if (size !== undefined && payload !== payloadOf(n, 'input', size)) note('damaged', n, 'input');
    const result: Result = size === undefined ? [n, run] : [n, run, payloadOf(n, 'result', size)];
    note('ended', n, run);
    if (kind === 'shared') await holdOnce(library, n, run, ctx, note);
    if (kind === 'doomed') throw new PermanentError('doomed');
    if (kind === 'flaky' && ctx.attempt === 1) throw new Error('flaky');
    return result;
  }

  const effect = (step: string) => (ctx: { input: Input & { ticket?: string } }) =>
    note('effect', ctx.input.n, step, ctx.input.ticket ?? '');
  const ship = defineTask({ name: 'ship', queue: side, run: (_: Input, ctx) => effect('ship')(ctx) });
  function confirmOrder(ctx: { input: Input }) {
    effect(isUndone(ctx.input.n) ? 'fail' : 'confirm')(ctx);
    if (isUndone(ctx.input.n)) throw new PermanentError('doomed');
  }
  const flows = queue('flows');
  const workflow = defineWorkflow<Input>({
    name: 'order',
    queue: flows,
    steps: (w) => [
      w.step('reserve', effect('reserve'), { undo: effect('release') }),
      w.sleep('rest', 100),
      w.call('ship', ship, (ctx) => ctx.input),
      w.step('confirm', confirmOrder),
    ],
  });

  // Where a saga ends depends on the faults. Its effects name a ticket, and only an undo of that ticket undoes them.
  const isCurrent = heldTo === 'current';
  const sagaOptions = {
    queue: queue('sagas', { onOrphan: isCurrent ? 'fail' : 'retry' }),
    input: z.object({ n: z.number(), ticket: z.string().default(isCurrent ? () => randomUUID() : () => '') }),
  };
  function refund(ctx: { input: Input }) {
    if (fateOf(ctx.input.n) === 'unpaid') throw new PermanentError('unpaid');
    effect('refund')(ctx);
  }
  // It takes a while, so that faults meet it.
  const pack = (ctx: { input: Input }) => sleep(300, effect('pack')(ctx));
  function confirmSaga(ctx: { input: Input }) {
    if (['declined', 'unpaid'].includes(fateOf(ctx.input.n))) throw new PermanentError('declined');
    effect('confirm')(ctx);
  }
  const saga = defineWorkflow({
    name: 'saga',
    ...sagaOptions,
    steps: (w) => [
      w.step('charge', effect('charge'), { undo: refund }),
      w.sleep('rest', 100),
      w.step('pack', pack, { undo: effect('unpack') }),
      w.step('confirm', confirmSaga),
    ],
  });

  /** A first step, and a rest. The step's result is large enough for a worker to keep a copy of the journal. */
  async function begin(flow: Flow<Input>, n: number, step: string, undo: (ctx: { input: Input }) => void) {
    const receipt = payloadOf(n, 'result', 2000);
    const check = (result: unknown) => result === receipt || note('damaged', n, 'result');
    check(
      await flow.step(step, (ctx) => (note('function', n), effect(step)(ctx), receipt), {
        undo: (ctx, result) => (ctx.stepCompleted && check(result), undo(ctx)),
      }),
    );
    await Promise.race([flow.waitFor('hurry'), flow.sleep('rest', 100)]);
  }

  // The same two with the same effects, so that the same rules judge them.
  const defineFunctions = () => ({
    workflowFunction: defineWorkflow({
      name: 'orderFunction',
      queue: flows,
      async run(input: Input, flow) {
        await begin(flow, input.n, 'reserve', effect('release'));
        await flow.call('ship', ship, input);
        await flow.step('confirm', confirmOrder);
      },
    }),
    sagaFunction: defineWorkflow({
      name: 'sagaFunction',
      ...sagaOptions,
      async run({ n }, flow) {
        await begin(flow, n, 'charge', refund);
        await flow.step('pack', pack, { undo: effect('unpack') });
        await flow.step('confirm', confirmSaga);
      },
    }),
  });

  function defineShared() {
    const sharedLimit = library.defineSharedLimit({ name: 'api', rateLimit: RATE, concurrency: LIMIT });
    const common = { sharedLimit, key: { of: ({ n }: Input) => sharedKeyOf(n), concurrency: 100 }, run };
    return {
      sharedWide: defineTask({ name: 'sharedWide', queue: queue('shared-wide', { shards }), ...common }),
      sharedNarrow: defineTask({ name: 'sharedNarrow', queue: queue('shared-narrow'), ...common }),
    };
  }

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
    ...defineFanOutTasks(library, [queue('children', { shards: shards + 1 }), queue('settled')], note),
    ship,
    workflow,
    saga,
    ...(hasFunctions ? defineFunctions() : {}),
    ...(isCurrent && 'defineSharedLimit' in library ? defineShared() : {}),
  };
}
