import assert from 'node:assert/strict';
import { createAdmin, createProducer, createWorker, defineTask } from 'drovermq';
import { Engine, TICK } from '../../packages/engine/src/index.js';
import * as stats from '../../packages/engine/src/stats/index.js';
import { toClientSettings } from '../../packages/redis/src/index.js';
import { countdown, infoField, payloads, type Run, type Scenario } from '../harness.js';

const NAMES = 10;
const { HOUR, MINUTE } = stats;

/** Log-normal. With a spread of 2, one in a hundred is over a hundred times the median. */
function draw(median: number, spread: number): number {
  return (
    median * Math.exp(spread * Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random()))
  );
}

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

export default [
  {
    name: 'stats-cost',
    title: "the CPU of counting and writing history, as a share of that of a worker's empty tasks",
    size: 100_000,
    contenders: {
      async drover(run) {
        const task = defineTask({ name: 'send', queue: 'mail', run(_input: unknown) {} });
        const producer = createProducer(run.options);
        await producer.enqueueMany(task, payloads(run.size), { onBatch() {} });
        const { tick, done } = countdown(run.size);
        const worker = createWorker({ ...run.options, logger: false, tasks: [task], concurrency: 100 });
        await worker.on('task:completed', tick).start();
        const began = performance.now();
        const whole = await cpuOf(run, () => done);
        const beats = Math.ceil((performance.now() - began) / TICK);
        await Promise.all([worker.stop(), producer.close()]);

        // A worker has no switch for history, so the same counting and writing are done again by themselves.
        const engine = new Engine(toClientSettings({ redis: run.options.redis }));
        const recorder = new stats.StatsRecorder(engine, (await engine.queues.resolve('mail')).shards[0]);
        const times = Array.from({ length: Math.ceil(run.size / beats) }, () => draw(100, 2));
        const record = async () => {
          for (let beat = 0; beat < beats; beat++) {
            const now = Date.now();
            for (const time of times) {
              const counts = recorder.countsOf(task.name, now);
              stats.addAt(counts, stats.OUTCOME_PLACES.completed, 1);
              stats.countWait(counts, time);
              stats.countRun(counts, time);
            }
            await recorder.write();
          }
        };
        await record();
        run.record('history %', (100 * (await cpuOf(run, record))) / whole);
        engine.close();
      },
    },
    targets: [{ figure: 'history %', atMost: 2 }],
  },
  {
    name: 'stats-memory',
    title: 'the full history of a queue with ten task names, each with 1,000 widely spread runs a minute',
    size: 1000,
    maxRounds: 1,
    contenders: {
      async drover(run) {
        const admin = createAdmin(run.options);
        await admin.queues.create({ name: 'mail', concurrency: 1 });
        const engine = new Engine(toClientSettings({ redis: run.options.redis }));
        const recorder = new stats.StatsRecorder(engine, (await engine.queues.resolve('mail')).shards[0]);
        // Cells are packed each by itself, so a few different ones stand for all.
        const samplesOf = (runs: number) =>
          Array.from({ length: NAMES }, (_, name) => {
            const counts = recorder.countsOf(`task-${name}`, Date.now());
            for (let left = runs; left > 0; left--) {
              stats.addAt(counts, stats.OUTCOME_PLACES.completed, 1);
              stats.countWait(counts, Math.round(draw(2000, 2)));
              stats.countRun(counts, draw(100, 2));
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
        engine.close();
        await admin.close();
      },
    },
    targets: [{ figure: 'MB', atMost: 5 }],
  },
] satisfies Scenario[];
