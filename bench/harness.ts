/**
 * To add a scenario, default-export a list of them from any file directly inside bench/scenarios:
 *
 *     export default [
 *       {
 *         name: 'enqueue',
 *         title: 'enqueue, 100 calls in flight',
 *         size: 30_000,
 *         contenders: {
 *           async drover(run) {
 *             const producer = createProducer(run.options);
 *             await run.measure(run.size, () => inFlight(100, run.size, (n) => producer.enqueue(task, payload(n))));
 *             await producer.close();
 *           },
 *           async bullmq(run) { … },
 *         },
 *         targets: [{ against: 'bullmq', atLeast: 4 }],
 *       },
 *     ] satisfies Scenario[];
 *
 * In each round every contender runs once, in a fresh process on a flushed Redis. A contender that throws fails the
 * benchmark, so check that the work was really done. Modules that a scenario loads go in a folder beside it.
 * To try one: scripts/bench --no-install --rounds 1 --scale 0.05 enqueue
 */
import type { Redis } from 'ioredis';
import type { Registry } from 'prom-client';

export interface Scenario {
  name: string;
  title: string;
  /** How much work one run does, before `--scale`. */
  size: number;
  /** Milliseconds added to each round trip between a contender and Redis. */
  latency?: number;
  /** For figures that do not vary between runs, such as bytes. */
  maxRounds?: number;
  /** The first one is compared with each of the others. */
  contenders: Record<string, Contender>;
  targets: Target[];
}

export type Contender = (run: Run) => Promise<void>;

/** A bound on the median of `of / against` over the rounds or, without `against`, on the median figure itself. */
export interface Target {
  /** `'rate'` by default; otherwise a name given to `record`. */
  figure?: string;
  /** The first contender by default. */
  of?: string;
  against?: string;
  atLeast?: number;
  atMost?: number;
}

export interface Run {
  /** The scenario's size, scaled. */
  size: number;
  /** Any other amount, scaled likewise. At least 1. */
  scaled(amount: number): number;
  /** Spread into any of Drover's `create…`. Metrics are on. */
  options: { redis: string; registry: Registry };
  /** For peers. */
  connection: { host: string; port: number };
  /** For looking behind a contender's back. Settings changed through it are restored after the run. */
  redis: Redis;
  /**
   * Times `work`, which does `count` things, and records `rate` and the CPU that this process and Redis spent on each.
   * `restartClock` leaves out what came before it, such as a worker's start. Resolves with the milliseconds taken.
   */
  measure(count: number, work: (restartClock: () => void) => Promise<unknown>): Promise<number>;
  /** Records any other figure. Put the unit in its name: `'p99 ms'`. */
  record(figure: string, value: number): void;
}

export type Payload = ReturnType<typeof payload>;

/** What every contender is given to carry: about 120 bytes of JSON. */
export function payload(index: number) {
  return {
    index,
    to: `customer-${index}@example.com`,
    template: 'order-confirmation',
    order: { id: 1_000_000 + index, total: 129.5, currency: 'EUR' },
  };
}

export function* payloads(count: number): Generator<Payload> {
  for (let index = 0; index < count; index++) yield payload(index);
}

/** Makes `count` calls, with `width` of them pending at any time. */
export async function inFlight(width: number, count: number, call: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const lane = async () => {
    while (next < count) await call(next++);
  };
  await Promise.all(Array.from({ length: width }, lane));
}

/** `done` resolves at the `count`th call of `tick`. */
export function countdown(count: number): { tick: () => void; done: Promise<void> } {
  let finish = () => {};
  const done = new Promise<void>((resolve) => (finish = resolve));
  const tick = () => {
    if (--count === 0) finish();
  };
  return { tick, done };
}

/** `fraction` is from 0 to 1. Between two values it interpolates. */
export function percentile(values: readonly number[], fraction: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const position = (sorted.length - 1) * fraction;
  const [below = NaN, above = below] = sorted.slice(Math.floor(position));
  return below + (above - below) * (position % 1);
}

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

/** A number from Redis's `INFO`, such as `used_memory`. */
export function infoField(info: string, name: string): number {
  return Number(new RegExp(`^${name}:(.*)$`, 'm').exec(info)?.[1]);
}
