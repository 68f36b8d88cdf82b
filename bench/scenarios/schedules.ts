import { setTimeout as sleep } from 'node:timers/promises';
import { createProducer, createScheduler, createWorker, defineQueue, defineTask } from 'drovermq';
import {
  countdown,
  inFlight,
  infoField,
  payload,
  percentile,
  type Payload,
  type Run,
  type Scenario,
} from '../harness.js';

const queue = defineQueue({ name: 'recurring', keep: false });
const report = defineTask<Payload, void>({ name: 'report', queue });

/** With 100,000 schedules spread over this period, 1,000 are due each second. */
const PERIOD = 100_000;
const MEASURED_SECONDS = 10;
const IDLE_SECONDS = 10;

async function register(run: Run, count: number, every: number, startAt: (index: number) => number): Promise<void> {
  const producer = createProducer(run.options);
  await inFlight(200, count, (index) =>
    producer.enqueueEvery(every, report, payload(index), { name: `report-${index}`, startAt: startAt(index) }),
  );
  await producer.close();
}

/** What Redis does for a leader with `count` schedules, none of them due. */
async function idle(run: Run, count: number): Promise<void> {
  const tomorrow = Date.now() + 86_400_000;
  await register(run, count, 86_400_000, (index) => tomorrow + index);
  const scheduler = createScheduler(run.options);
  await scheduler.start();
  while (!scheduler.isLeader) await sleep(10);
  await sleep(500);

  const commands = async () => infoField(await run.redis.info('stats'), 'total_commands_processed');
  const before = await commands();
  await sleep(IDLE_SECONDS * 1000);
  run.record('commands a second', ((await commands()) - before) / IDLE_SECONDS);
  await scheduler.stop();
}

export default [
  {
    name: 'schedule-lateness',
    title: 'from slot to handler, 100,000 schedules, 1,000 due each second',
    size: 100_000,
    maxRounds: 3,
    contenders: {
      async drover(run) {
        const measured = Math.ceil((run.size * MEASURED_SECONDS * 1000) / PERIOD);
        const lateness: number[] = [];
        const { tick, done } = countdown(measured);
        let measureFrom = Infinity;
        const handler = report.implement((_, { scheduledFor }) => {
          if (scheduledFor.getTime() < measureFrom) return;
          lateness.push(Date.now() - scheduledFor.getTime());
          tick();
        });
        const worker = createWorker({ ...run.options, tasks: [handler], concurrency: 100 });
        await worker.start();

        // An old start only says where the slots fall, so each schedule joins the stream as it is registered.
        await register(run, run.size, PERIOD, (index) => Math.floor((index * PERIOD) / run.size));
        measureFrom = Date.now() + 1000;
        await sleep(1000);
        await run.measure(measured, () => done);
        await worker.stop();
        run.record('p50 ms', percentile(lateness, 0.5));
        run.record('p99 ms', percentile(lateness, 0.99));
      },
    },
    targets: [{ figure: 'p99 ms', atMost: 100 }],
  },
  {
    name: 'schedule-idle',
    title: 'an idle leader, by the number of schedules stored',
    size: 100_000,
    maxRounds: 1,
    contenders: {
      '100,000 schedules': (run) => idle(run, run.size),
      '10 schedules': (run) => idle(run, 10),
    },
    targets: [{ figure: 'commands a second', against: '10 schedules', atMost: 1.25 }],
  },
] satisfies Scenario[];
