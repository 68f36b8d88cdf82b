// One process of the fleet under test: a producer, a worker, a scheduler or the client.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ProducerOptions } from 'drovermq';
import { Registry } from 'prom-client';
import { plantInThisProcess, type Plant } from '../../support/plants.js';
import { fateOf, firstNumber, kindOf, type Lane } from './kinds.js';
import { now, openLedger } from './ledger.js';
import { throwingMiddleware } from './middleware.js';
import { watchValues } from './output.js';
import { loadRelease, type Release } from './releases.js';
import { createSender } from './sender.js';
import { defineWorkload, type WorkloadSettings } from './workload.js';

export type Role = 'producer' | 'worker' | 'scheduler' | 'client';

export interface Orders extends WorkloadSettings {
  role: Role;
  release: Release;
  /** Both are unique in the run. */
  name: string;
  serial: number;
  /** Its seat's number among those of its role. */
  ordinal: number;
  seed: number;
  redis: ProducerOptions['redis'];
  ledger: string;
  lease: number;
  replicas: number;
  /** Tasks a second, for a producer. */
  rate: number;
  /** What the client sends, and in how many rounds at least. */
  lanes: readonly Lane[];
  rounds: number;
  /** Bytes a second that its link to Redis carries each way, if that is bounded. */
  bandwidth: number | undefined;
  /** Milliseconds after which what has not happened is taken to hang. */
  patience: number;
  /** Milliseconds by which its clock is wrong. */
  skew: number;
  plants: Plant[];
}

export interface Report {
  acknowledged: number;
  prefetched: number;
  rss: number;
  heap: number;
  /** Warnings and errors since the last report. */
  logged: string[];
}

const MAX_PENDING = 3000;
const orders = JSON.parse(process.argv[2] ?? '') as Orders;
if (orders.plants.length > 0) plantInThisProcess(orders.plants);
const drover = await loadRelease(orders.release);
const ledger = openLedger(orders.ledger, orders.name);
const tasks = defineWorkload(drover, orders, ledger.note);
const logged: string[] = [];
const keep = (_: object, message: string) => void logged.push(message);
const options = { redis: orders.redis, logger: { debug() {}, info() {}, warn: keep, error: keep } };
const registry = new Registry();
let acknowledged = 0;

function setClock(skew: number) {
  globalThis.Date = new Proxy(Date, {
    construct: (Real, args, target) => Reflect.construct(Real, args.length > 0 ? args : [Real.now() + skew], target),
    get: (Real, name) => (name === 'now' ? () => Real.now() + skew : Reflect.get(Real, name)),
  });
}

function producing() {
  const producer = drover.createProducer({ ...options, replicas: orders.replicas, timeout: '2s' });
  const sender = createSender(producer, tasks, ledger, orders.patience);
  const pending = new Set<Promise<void>>();

  async function send(n: number) {
    const id = await sender.send({ n });
    if (!id) return;
    acknowledged++;
    const kind = kindOf(n);
    const watching = kind === 'awaited' && orders.hasFunctions && watchValues(producer, id, orders.patience);
    if (kind === 'awaited') await sender.awaitResult({ n }, id);
    if (watching) ledger.noteSoon('watched', n, await watching);
    if (kind === 'cancelled') await sender.cancel(n, id);
    if (kind === 'saga' && fateOf(n) === 'cancelled') await sleep(n % 500).then(() => sender.cancel(n, id));
  }

  let [next, last] = [firstNumber(orders.serial), now()];
  let isHeld = false;
  process.on('message', (hold) => (isHeld = hold === true));
  const pace = setInterval(() => {
    if (isHeld) return;
    const due = Math.min(Math.floor(((now() - last) * orders.rate) / 1000), MAX_PENDING - pending.size);
    if (due > 0) last = now();
    for (let count = 0; count < due; count++) {
      const sending = send(next++).finally(() => pending.delete(sending));
      pending.add(sending);
    }
  }, 25);
  return {
    async start() {},
    async stop() {
      clearInterval(pace);
      await Promise.all(pending);
      await producer.close();
    },
  };
}

/** Each lane has connections of its own, so that none waits behind another's bytes. */
async function sendingRounds() {
  const { ROUNDS } = await import('./client.js');
  const stopping = new AbortController();

  async function drive(lane: Lane) {
    const admin = drover.createAdmin(options);
    const producer = drover.createProducer({ ...options, replicas: orders.replicas, timeout: orders.patience });
    const sender = createSender(producer, tasks, ledger, orders.patience);
    let next = firstNumber(orders.serial, lane);
    for (let round = 0; round < orders.rounds || !stopping.signal.aborted; round++) {
      const rest = await ROUNDS[lane]({ orders, admin, producer, tasks, sender, ledger, nextNumber: () => next++ });
      if (rest === undefined) break;
      await sleep(rest, undefined, { signal: stopping.signal }).catch(() => {});
    }
    await Promise.all([admin.close(), producer.close()]);
  }

  const driving = Promise.all(orders.lanes.map(drive));
  const staying = setInterval(() => {}, 60_000);
  return {
    async start() {},
    async stop() {
      stopping.abort();
      clearInterval(staying);
      await driving;
    },
  };
}

function working() {
  // A worker prefetches only once its slots are taken, so every other one has few.
  const concurrency = orders.release === 'current' && orders.ordinal % 2 === 0 ? 20 : 500;
  const settings = { lease: orders.lease, concurrency, shutdownTimeout: '10s', scheduler: false, registry };
  const middleware = [throwingMiddleware(orders.heldTo)];
  const worker = drover.createWorker({ ...options, ...settings, middleware, tasks: Object.values(tasks) });
  worker.on('task:completed', ({ result }) => {
    if (Array.isArray(result)) ledger.noteSoon('recorded', result[0], result[1]);
  });
  return worker;
}

async function report() {
  const counted = await registry.getSingleMetric('drover_tasks_prefetched_total')?.get();
  const prefetched = counted?.values.reduce((sum, { value }) => sum + value, 0) ?? 0;
  const { rss, heapUsed: heap } = process.memoryUsage();
  process.send?.({ acknowledged, prefetched, rss, heap, logged: logged.splice(0) } satisfies Report, () => {});
}

if (orders.skew !== 0) setClock(orders.skew);
const scheduling = () => drover.createScheduler(options);
const service = await { producer: producing, worker: working, scheduler: scheduling, client: sendingRounds }[
  orders.role
]();
process.once('SIGTERM', () => void service.stop().then(report));
process.once('disconnect', () => process.exit(1));
// From here on only Drover keeps the process alive, so a handle that it leaves open shows.
process.channel?.unref();
await service.start();
await report();
setInterval(() => void report(), 250).unref();
