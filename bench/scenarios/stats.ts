import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAdmin, createProducer, createWorker, defineTask } from 'drovermq';
import { Engine, TICK } from '../../packages/engine/src/index.js';
import * as stats from '../../packages/engine/src/stats/index.js';
import { toClientSettings } from '../../packages/redis/src/index.js';
import { countdown, infoField, payloads, type Run, type Scenario } from '../harness.js';

const NAMES = 10;
const TASK_NAMES = Array.from({ length: NAMES }, (_, name) => `task-${name}`);
const { HOUR, MINUTE } = stats;

/** Log-uniform from a millisecond to ten minutes, so that every bucket in between is in use. */
const draw = () => (10 * MINUTE) ** Math.random();

/** The microseconds of CPU that this process and Redis spend while `work` runs. */
async function cpuOf({ redis }: Run, work: () => Promise<unknown>): Promise<number> {
  const read = async () => {
    const [info, { user, system }] = [await redis.info('cpu'), process.cpuUsage()];
    return user + system + (infoField(info, 'used_cpu_user') + infoField(info, 'used_cpu_sys')) * 1e6;
  };
  const before = await read();
  await work();
  return (await read()) - before;
}

/** The CPU of a minute's history at `rate` tasks a second: counting, writing, packing, and looking at the backlog. */
async function cpuOfHistory(run: Run, rate: number): Promise<number> {
  const engine = new Engine(toClientSettings({ redis: run.options.redis }));
  const { shards, location } = await engine.queues.resolve('mail');
  const recorder = new stats.StatsRecorder(engine, shards[0]);
  const times = Array.from({ length: Math.ceil((rate * TICK) / 1000) }, draw);
  // Ten names fill the log once in these beats, so it is packed once, as it is in a real minute.
  const minute = async () => {
    for (let beat = 0; beat < MINUTE / TICK; beat++) {
      const now = Date.now();
      for (let at = 0; at < times.length; at++) {
        const counts = recorder.countsOf(TASK_NAMES[at % NAMES]!, now);
        stats.addAt(counts, stats.OUTCOME_PLACES.completed, 1);
        stats.countWait(counts, times[at]!);
        stats.countRun(counts, times[at]!);
      }
      await Promise.all([recorder.write(), stats.takeBacklogTurn(engine, TICK), stats.noteBacklog(engine, location)]);
    }
  };
  await minute();
  const spent = await cpuOf(run, minute);
  engine.close();
  return spent;
}

/** With a `rate` a second, tasks are enqueued as the worker runs. Without one, they are all waiting when it starts. */
function costAt(name: string, pace: string, size: number, rate?: number): Scenario {
  return {
    name,
    title: `the CPU of history, as a share of that of a worker's empty tasks ${pace}`,
    size,
    contenders: {
      async drover(run) {
        const tasks = TASK_NAMES.map((task) => defineTask({ name: task, queue: 'mail', run(_input: unknown) {} }));
        const producer = createProducer(run.options);
        const each = Math.ceil(run.size / NAMES);
        if (!rate) for (const task of tasks) await producer.enqueueMany(task, payloads(each), { onBatch() {} });
        const { tick, done } = countdown(each * NAMES);
        const worker = createWorker({ ...run.options, logger: false, tasks, concurrency: 100 });
        await worker.on('task:completed', tick).start();
        const began = performance.now();
        const whole = await cpuOf(run, async () => {
          for (let n = 0; rate && n < each * NAMES; n++) {
            await sleep(Math.max(0, began + (n * 1000) / rate - performance.now()));
            await producer.enqueue(tasks[n % NAMES]!, n);
          }
          await done;
        });
        const minutes = (performance.now() - began) / MINUTE;
        await worker.stop();
        // An empty queue's backlog costs less to look at.
        await producer.enqueue(tasks[0]!, 0);
        await producer.close();

        // A worker has no switch for history, so the same work is done again by itself.
        run.record('history %', (100 * minutes * (await cpuOfHistory(run, run.size / minutes / 60))) / whole);
      },
    },
    targets: [{ figure: 'history %', atMost: 2 }],
  };
}

export default [
  costAt('stats-cost', 'at full speed', 100_000),
  costAt('stats-cost-modest', 'at 100 a second', 1000, 100),
  {
    name: 'stats-memory',
    title: 'the full history of a queue with ten task names, each with 6,000 widely spread runs a minute',
    size: 6000,
    maxRounds: 1,
    contenders: {
      async drover(run) {
        const admin = createAdmin(run.options);
        await admin.queues.create({ name: 'mail', concurrency: 1 });
        const engine = new Engine(toClientSettings({ redis: run.options.redis }));
        const queue = await engine.queues.resolve('mail');
        const recorder = new stats.StatsRecorder(engine, queue.shards[0]);
        // Cells are packed each by itself, so a few different ones stand for all.
        const samplesOf = (runs: number) =>
          Array.from({ length: NAMES }, (_, name) => {
            const counts = recorder.countsOf(`task-${name}`, Date.now());
            for (let left = runs; left > 0; left--) {
              stats.addAt(counts, stats.OUTCOME_PLACES.completed, 1);
              stats.countWait(counts, Math.round(draw()));
              stats.countRun(counts, draw());
            }
            const sample = counts.slice();
            counts.fill(0);
            return sample;
          });
        const [minutes, hours] = [samplesOf(run.size), samplesOf(60 * run.size)];

        const now = Date.now();
        for (let ago = 30 * 24 * HOUR, steps = 1; ago > 0; steps++) {
          const isOld = ago > 25 * HOUR;
          for (let name = 0; name < NAMES; name++) {
            recorder.countsOf(`task-${name}`, now - ago).set((isOld ? hours : minutes)[(name + steps) % NAMES]!);
          }
          ago -= isOld ? HOUR : MINUTE;
          if (steps % 10 === 0 || ago === 0) await recorder.write();
        }

        const keys = await run.redis.keys('*}:stats*');
        const sizes = await Promise.all(keys.map((key) => run.redis.memory('USAGE', key, 'SAMPLES', 0)));
        run.record('MB', sizes.reduce<number>((sum, size) => sum + Number(size), 0) / 1e6);
        const began = performance.now();
        assert.equal((await admin.stats({ since: Date.now() - 24 * HOUR })).tasks.length, NAMES);
        run.record('read a day ms', performance.now() - began);
        // The Overview's default range, of a fleet with a hundred such queues.
        const queues = Array.from({ length: 100 }, () => queue);
        const hour = stats.toStatsRange(now - HOUR, Infinity, now);
        const spent = await cpuOf(run, () => stats.readStats(engine, queues, hour, undefined));
        run.record('read an hour of 100 CPU ms', spent / 1000);
        engine.close();
        await admin.close();
      },
    },
    targets: [{ figure: 'MB', atMost: 5 }],
  },
] satisfies Scenario[];
