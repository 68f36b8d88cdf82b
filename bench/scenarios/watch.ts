import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { createProducer, createWorker, defineTask, type Producer } from 'drovermq';
import { Redis } from 'ioredis';
import {
  countdown,
  infoField,
  median,
  payloads,
  percentile,
  type Contender,
  type Run,
  type Scenario,
} from '../harness.js';

const WARM_UP = 100;
/** Between two values, as between a model's tokens. */
const TOKEN_EVERY = 5;
const IDLE_FOR = 6000;

function recordLatencies(run: Run, latencies: number[]): void {
  assert.equal(latencies.length, WARM_UP + run.size);
  run.record('median ms', median(latencies.slice(WARM_UP)));
  run.record('p99 ms', percentile(latencies.slice(WARM_UP), 0.99));
}

/** Each value says when it was emitted. */
function emitToWatcher(padding: number): Contender {
  return async (run) => {
    const task = defineTask({
      name: 'talk',
      async run(_, ctx) {
        for (let index = 0; index < WARM_UP + run.size; index++) {
          await sleep(TOKEN_EVERY);
          void ctx.emit([performance.now(), 'x'.repeat(padding)]);
        }
      },
    });
    const [producer, worker] = [createProducer(run.options), createWorker({ ...run.options, tasks: [task] })];
    await worker.start();
    const latencies: number[] = [];
    for await (const event of producer.watch(await producer.enqueue(task, undefined))) {
      if (event.type === 'output') latencies.push(performance.now() - (event.value as [number])[0]);
    }
    recordLatencies(run, latencies);
    await Promise.all([worker.stop(), producer.close()]);
  };
}

const roundTrip: Contender = async (run) => {
  const redis = new Redis(run.connection);
  const latencies: number[] = [];
  for (let index = 0; index < WARM_UP + run.size; index++) {
    await sleep(TOKEN_EVERY);
    const start = performance.now();
    await redis.ping();
    latencies.push(performance.now() - start);
  }
  recordLatencies(run, latencies);
  redis.disconnect();
};

function heapAfterCollection(): number {
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as () => void)();
  return process.memoryUsage().heapUsed;
}

/** One `wait` for each of many tasks that no worker serves. */
function idle(wait: (producer: Producer, id: string) => Promise<unknown>): Contender {
  return async (run) => {
    const read = async () => {
      const info = await run.redis.info('everything');
      const calls = Number(/^cmdstat_evalsha:calls=(\d+)/m.exec(info)?.[1]);
      return {
        calls,
        commands: infoField(info, 'total_commands_processed'),
        clients: infoField(info, 'connected_clients'),
      };
    };
    const alone = await read();
    const producer = createProducer(run.options);
    const ids = await producer.enqueueMany(defineTask({ name: 'unserved' }), payloads(run.size));
    const heap = heapAfterCollection();
    const waits = Promise.allSettled(ids.map((id) => wait(producer, id)));
    await sleep(3000);
    const before = await read();
    await sleep(IDLE_FOR);
    const after = await read();
    run.record('connections', after.clients - alone.clients);
    run.record('calls a second', ((after.calls - before.calls) * 1000) / IDLE_FOR);
    run.record('commands a second', ((after.commands - before.commands) * 1000) / IDLE_FOR);
    run.record('heap bytes each', (heapAfterCollection() - heap) / run.size);
    await producer.close();
    for (const outcome of await waits) assert.equal(outcome.status === 'rejected' && outcome.reason.code, 'STOPPED');
  };
}

async function watchToEnd(producer: Producer, id: string): Promise<void> {
  for await (const event of producer.watch(id)) assert.equal(event.type, 'state');
}

/** Quick tasks that nobody watches, in a queue that has one delayed task. */
function bystanders(isOneWatched: boolean): Contender {
  return async (run) => {
    const { tick, done } = countdown(run.size);
    const task = defineTask({ name: 'noop', run: (_: unknown) => tick() });
    const [producer, worker] = [createProducer(run.options), createWorker({ ...run.options, tasks: [task] })];
    const watch = producer.watch(await producer.enqueueIn('1h', task, undefined));
    if (isOneWatched) await watch.next().then(() => void watch.next().catch(() => {}));
    const cpu = async () => {
      const info = await run.redis.info('cpu');
      return (infoField(info, 'used_cpu_user') + infoField(info, 'used_cpu_sys')) * 1e6;
    };
    const before = await cpu();
    await run.measure(run.size, async () => {
      await producer.enqueueMany(task, payloads(run.size), { onBatch() {} });
      await worker.start();
      await done;
    });
    run.record("Redis's µs to add and run one", ((await cpu()) - before) / run.size);
    await Promise.all([worker.stop(), producer.close()]);
  };
}

export default [
  {
    name: 'watch-latency',
    title: 'from ctx.emit to a watcher over a link of 2 ms: a token, and a value too large for a notice',
    size: 200,
    latency: 2,
    maxRounds: 3,
    contenders: { token: emitToWatcher(4), '20 KB': emitToWatcher(20_000), 'round trip': roundTrip },
    targets: ['token', '20 KB'].map((of) => ({ figure: 'median ms', of, against: 'round trip', atMost: 3 })),
  },
  {
    name: 'watch-idle',
    title: 'idle watchers in one process, each on a task of its own, against as many waits for a result',
    size: 5000,
    maxRounds: 1,
    contenders: { watch: idle(watchToEnd), result: idle((producer, id) => producer.result(id)) },
    targets: [
      { figure: 'connections', against: 'result', atMost: 1 },
      { figure: 'calls a second', atMost: 1 },
    ],
  },
  {
    name: 'watch-bystanders',
    title: 'tasks that nobody watches, in a queue with one watched task and with none',
    size: 30_000,
    contenders: { 'one watched': bystanders(true), none: bystanders(false) },
    targets: [{ figure: "Redis's µs to add and run one", against: 'none', atMost: 1.15 }],
  },
] satisfies Scenario[];
