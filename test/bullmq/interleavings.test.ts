import { PermanentError, RetryError } from 'drovermq';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { toClientSettings } from '@drover/redis';
import { Engine, sweepShard } from '@drover/engine';
import { aborted, useFleet } from '../support/fleet.js';
import { adopt, flowJob, type Version } from './adoption.js';

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 10);
const HOUR = 3_600_000;

const fleet = useFleet();

const ADDS = [{}, {}, { lifo: true }, { priority: 5 }, { delay: 1 }, { delay: HOUR }];
const ENDS = ['complete', 'complete', 'fail', 'try again', 'put back'] as const;
// prettier-ignore
const KINDS = [
  'pause', 'pause', 'resume', 'resume', 'add', 'add', 'add', 'add', 'flow', 'promote', 'retry', 'take', 'rescue', 'end', 'end', 'end',
] as const;

/** `actor` and `choice` pick from lists, by their remainder. */
type Step = { kind: (typeof KINDS)[number]; actor: number; choice: number };

const programs = fc.array(fc.record({ kind: fc.constantFrom(...KINDS), actor: fc.nat(5), choice: fc.nat(29) }), {
  minLength: 60,
  maxLength: 60,
});

async function play(versions: Version[], steps: Step[]) {
  const { admin, client, serve, enqueue, mail } = await adopt(fleet);
  const stocks = [];
  for (const version of versions) {
    const stock = await client(version);
    stocks.push({ ...stock, worker: stock.work(null) });
  }
  const { queue } = stocks[0]!;
  const engine = new Engine(toClientSettings(fleet.redis.options));
  onTestFinished(() => engine.close());
  const [shard] = (await engine.queues.resolve(mail)).shards;
  const sweep = () => sweepShard(engine, shard, { period: 1000, grace: 0, offset: 0 });

  const [added, completed, taken]: [string[], string[], string[]] = [[], [], []];
  const newId = () => (added.push(`job-${added.length}`), added.at(-1)!);
  let isOpen = false;
  let endRun: ((how: string) => void) | undefined;
  const start = () =>
    serve(async (input, { signal }) => {
      const told = new Promise((resolve) => (isOpen ? resolve('complete') : (endRun = resolve)));
      const how = await Promise.race([told, aborted(signal)]);
      signal.throwIfAborted();
      if (how === 'fail') throw new PermanentError('broken');
      if (how === 'try again') throw new RetryError('not yet', { after: 0 });
      completed.push(input as string);
    });
  let { worker } = await start();
  const loseLocks = () => Promise.all(taken.splice(0).map((id) => fleet.redis.client.del(`${queue.toKey(id)}:lock`)));

  for (const { kind, actor, choice } of steps) {
    // Nothing stands for Drover.
    const stock = stocks[actor % (stocks.length + 1)];
    const anyStock = stocks[actor % stocks.length]!;
    if (kind === 'pause' || kind === 'resume') {
      await (stock ? stock.queue[kind]() : admin.queues[kind]('mail'));
      // What BullMQ 5 and 6 do to each other can be undone only if Drover has seen the pause.
      if (kind === 'pause' && stock && stocks.length > 1) await sweep();
    } else if (kind === 'add') {
      const id = newId();
      await (stock?.queue.add('send', id, { jobId: id, attempts: 99, ...ADDS[choice % ADDS.length] }) ?? enqueue(id));
    } else if (kind === 'flow') {
      await anyStock.addFlow(flowJob(newId(), { attempts: 99 }, [flowJob(newId(), { attempts: 99 })]));
    } else if (kind === 'promote' || kind === 'retry') {
      const [job] = await anyStock.queue.getJobs([kind === 'retry' ? 'failed' : 'delayed']);
      const change = async () => {
        if (stock) await job?.[kind]();
        else if (job) await admin.tasks[kind === 'retry' ? 'retry' : 'runNow'](`mail:${job.id}`);
      };
      // The worker may have promoted it first.
      await change().catch(() => {});
    } else if (kind === 'take') {
      const job = await anyStock.worker.getNextJob('token', { block: false });
      if (job?.id) taken.push(job.id);
    } else if (kind === 'rescue') {
      await loseLocks();
      await sweep();
    } else if (ENDS[choice % ENDS.length] === 'put back') {
      await worker.stop();
      ({ worker } = await start());
    } else {
      endRun?.(ENDS[choice % ENDS.length]!);
    }
  }

  isOpen = true;
  endRun?.('complete');
  await loseLocks();
  await (steps[0]!.actor % 2 ? queue.resume() : admin.queues.resume('mail'));
  await expect
    .poll(async () => {
      await Promise.all([sweep(), admin.tasks.bulk('retry', {}), admin.tasks.bulk('runNow', {})]);
      return (await admin.queues.get('mail'))?.counts;
    })
    .toMatchObject({ completed: added.length, waiting: 0, running: 0 });
  expect(completed.sort()).toEqual(added.sort());
}

const FLEETS: { versions: Version[] }[] = [
  { versions: [5] },
  { versions: [6] },
  { versions: [5, 6] },
  { versions: [6, 5] },
];

describe.for(FLEETS)('beside BullMQ $versions', ({ versions }) => {
  const samples = fc.sample(programs, { seed: SEED, numRuns: RUNS }).map((steps, index) => ({ index, steps }));
  test.for(samples)('program $index loses no job, and completes each once', ({ steps }) => play(versions, steps));
});
