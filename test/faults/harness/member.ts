// One process of the fleet under test: a producer, a worker or a scheduler.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { createProducer, createScheduler, createWorker, type DroverError, type ProducerOptions } from 'drovermq';
import { now, openLedger } from './ledger.js';
import { defineWorkload, DELAY, kindOf, PER_PRODUCER, type WorkloadSettings } from './workload.js';

export type Role = 'producer' | 'worker' | 'scheduler';

export interface Orders extends WorkloadSettings {
  role: Role;
  /** Unique in the run. */
  serial: number;
  redis: ProducerOptions['redis'];
  ledger: string;
  lease: number;
  replicas: number;
  /** Tasks a second, for a producer. */
  rate: number;
  /** Milliseconds by which its clock is wrong. */
  skew: number;
  /** Text to replace in Drover's Lua, which makes a broken variant of it. */
  sabotage: [script: string, sound: string, broken: string][];
}

export interface Report {
  acknowledged: number;
  rss: number;
  heap: number;
  /** Warnings and errors since the last report. */
  logged: string[];
}

const MAX_PENDING = 3000;
const orders = JSON.parse(process.argv[2] ?? '') as Orders;
const { note, noteSoon } = openLedger(orders.ledger, `${orders.role}-${orders.serial}`);
const tasks = defineWorkload(orders, note);
const logged: string[] = [];
const keep = (_: object, message: string) => void logged.push(message);
const options = { redis: orders.redis, logger: { debug() {}, info() {}, warn: keep, error: keep } };
let acknowledged = 0;

function setClock(skew: number) {
  globalThis.Date = new Proxy(Date, {
    construct: (Real, args, target) => Reflect.construct(Real, args.length > 0 ? args : [Real.now() + skew], target),
    get: (Real, name) => (name === 'now' ? () => Real.now() + skew : Reflect.get(Real, name)),
  });
}

function breakScripts() {
  const read = fs.readFileSync;
  fs.readFileSync = ((path: string, encoding: 'utf8') => {
    const [, sound, broken = ''] =
      orders.sabotage.find(([script]) => String(path).endsWith(`/lua/${script}.lua`)) ?? [];
    return sound ? read(path, encoding).replace(sound, broken) : read(path, encoding);
  }) as typeof read;
  syncBuiltinESMExports();
}

function producing() {
  const producer = createProducer({ ...options, replicas: orders.replicas, timeout: '2s' });
  const pending = new Set<Promise<void>>();

  /** As a careful application does: after an unknown outcome it sends the same id until it knows. */
  async function send(n: number) {
    const [kind, sentAt] = [kindOf(n), now()];
    const task = (kind in tasks ? tasks[kind as 'ordered'] : tasks.work) as typeof tasks.work;
    const delay = kind === 'delayed' ? DELAY : kind === 'cancelled' ? (n % 3) * 50 : 0;
    for (let id: string | undefined; ; await sleep(200)) {
      try {
        const sent = await (delay
          ? producer.enqueueIn(delay, task, { n }, { id })
          : producer.enqueue(task, { n }, { id }));
        noteSoon(id ? 'resent' : 'acknowledged', n, kind, sentAt);
        acknowledged++;
        if (kind !== 'cancelled') return;
        note('dequeued', n, 'asked');
        return note('dequeued', n, await producer.dequeue(sent).catch(() => 'asked'));
      } catch (failure) {
        const error = failure as DroverError;
        if (!['OUTCOME_UNKNOWN', 'NOT_SENT', 'REDIS_FULL'].includes(error.code)) throw error;
        if (error.code === 'OUTCOME_UNKNOWN') id = error.id;
        if (!id) return noteSoon('refused', n, kind, sentAt);
      }
    }
  }

  let [next, last] = [orders.serial * PER_PRODUCER, now()];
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

function working() {
  const settings = { lease: orders.lease, concurrency: 500, shutdownTimeout: '10s', scheduler: false };
  const worker = createWorker({ ...options, ...settings, tasks: Object.values(tasks) });
  worker.on('task:completed', ({ result }) => Array.isArray(result) && noteSoon('recorded', result[0], result[1]));
  return worker;
}

function report() {
  const { rss, heapUsed: heap } = process.memoryUsage();
  process.send?.({ acknowledged, rss, heap, logged: logged.splice(0) } satisfies Report, () => {});
}

if (orders.skew !== 0) setClock(orders.skew);
if (orders.sabotage.length > 0) breakScripts();
const service = { producer: producing, worker: working, scheduler: () => createScheduler(options) }[orders.role]();
process.once('SIGTERM', () => void service.stop().then(report));
process.once('disconnect', () => process.exit(1));
// From here on only Drover keeps the process alive, so a handle that it leaves open shows.
process.channel?.unref();
await service.start();
report();
setInterval(report, 250).unref();
