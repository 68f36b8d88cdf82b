import type { JobsOptions } from 'bullmq';
import fc from 'fast-check';

export const HOUR = 3_600_000;

/** Mostly absent, so that plain jobs, which are the ones that are batched, stay common. */
const sometimes = <Value>(oneIn: number, ...values: Value[]) =>
  fc.oneof(
    { weight: oneIn - 1, arbitrary: fc.constant(undefined) },
    { weight: 1, arbitrary: fc.constantFrom(...values) },
  );

const retention = [true, false, 0, 1, 3, { count: 2 }, { age: 1 }, { age: 2, count: 3 }, { age: 1, limit: 1 }];
/** Stands for one of the jobs at hand when the step runs. */
const pick = fc.nat(20);

const job = fc.record({
  name: fc.constantFrom('mail', 'résumé/"x"'),
  data: fc.constantFrom({}, { n: 1 }, 'text', null, ['\u0000\\/🐑\n']),
  opts: fc.record({
    jobId: sometimes(3, 'a', 'b', 'c', 'd', 'e', 'f:g:h'),
    priority: sometimes(3, 0, 1, 2, 2 ** 21 - 1),
    delay: sometimes(4, 0, 1000, 1000, 2500),
    lifo: sometimes(12, true),
    attempts: sometimes(4, 2, 3),
    backoff: sometimes<JobsOptions['backoff']>(5, 1000, { type: 'exponential', delay: 500 }),
    removeOnComplete: sometimes(4, ...retention),
    removeOnFail: sometimes(5, ...retention),
    keepLogs: sometimes(8, 1),
    telemetry: sometimes(12, { metadata: 'trace', omitContext: true }),
    deduplication: sometimes(10, { id: 'x' }, { id: 'y', ttl: HOUR }, { id: 'z', keepLastIfActive: true }),
  }),
});

const childOptions = fc.constantFrom<JobsOptions>(
  {},
  { failParentOnFailure: true },
  { ignoreDependencyOnFailure: true },
  { continueParentOnFailure: true },
  { removeOnComplete: true },
  { priority: 1 },
);

const list = <Item>(item: fc.Arbitrary<Item>, maxLength: number) =>
  fc.array(item, { minLength: 1, maxLength, size: 'max' });

const step = <Kind extends string, Fields>(
  weight: number,
  kind: Kind,
  fields: { [K in keyof Fields]: fc.Arbitrary<Fields[K]> },
) => ({
  weight,
  arbitrary: fc.record(fields).map((values) => ({ kind, ...(values as Fields) })),
});

const ending = fc.record({
  pick,
  fails: sometimes(6, true),
  result: fc.constantFrom(undefined, 0, 'done', { sum: 3 }),
  fetchNext: fc.constantFrom(true, true, true, false),
});

/** The calls of an `add` or a `finish` step are made in one turn of the event loop, which is what makes a batch. */
const steps = fc.oneof(
  step(8, 'add', { jobs: list(job, 8) }),
  step(2, 'addBulk', { jobs: list(job, 4) }),
  step(2, 'addFlow', { children: list(childOptions, 3) }),
  step(1, 'addChildOfRunning', { pick }),
  step(1, 'adoptRunning', { pick }),
  step(1, 'addScheduler', {}),
  step(8, 'claim', { count: fc.integer({ min: 1, max: 6 }) }),
  step(14, 'finish', { endings: list(ending, 6) }),
  step(1, 'log', { pick }),
  step(2, 'loseLock', { pick, thief: fc.boolean() }),
  step(1, 'checkStalled', {}),
  step(4, 'wait', { millis: fc.constantFrom(1, 999, 1000, 3000, 61_000) }),
  step(2, 'pause', { paused: fc.constantFrom(true, false, false) }),
  step(2, 'limitConcurrency', { max: fc.constantFrom(1, 2, 4, 100) }),
  step(1, 'limitRate', { max: fc.constantFrom(1, 3, 6) }),
  step(2, 'endRateWindow', {}),
  step(1, 'retryFinished', { state: fc.constantFrom('failed' as const, 'completed' as const) }),
);

export const programs = fc.record({
  worker: fc.record({
    name: sometimes(2, 'host-a'),
    limiter: sometimes(5, { max: 4, duration: HOUR }),
    removeOnComplete: sometimes(2, { count: 0 }, { count: 2 }, { age: 1 }, { age: 2, count: 4 }),
    metrics: sometimes(5, { maxDataPoints: 3 }),
  }),
  steps: fc.array(steps, { minLength: 1, maxLength: 40, size: 'max' }),
});

export type Program = typeof programs extends fc.Arbitrary<infer Value> ? Value : never;
export type Step = Program['steps'][number];
