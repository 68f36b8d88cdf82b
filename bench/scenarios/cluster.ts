import { createProducer, createWorker, defineQueue, defineTask } from 'drovermq';
import { startCluster } from '../../test/topologies/cluster.js';
import { countdown, infoField, payloads, type Payload, type Run, type Scenario } from '../harness.js';

const queue = defineQueue({ name: 'hot', shards: 6 });
const mail = defineTask<Payload, void>({ name: 'mail', queue });

/** Enqueues and processes on a cluster of its own. The harness's Redis stands idle. */
async function onPrimaries(run: Run, primaries: number): Promise<void> {
  const cluster = await startCluster({ primaries, withReplicas: false });
  const cpuSeconds = async () =>
    (await Promise.all(cluster.servers.map(({ client }) => client.info('cpu')))).map(
      (info) => infoField(info, 'used_cpu_user') + infoField(info, 'used_cpu_sys'),
    );
  try {
    const options = { ...run.options, redis: cluster.redis };
    const { tick, done } = countdown(run.size);
    const producer = createProducer(options);
    const worker = createWorker({ ...options, tasks: [mail.implement(tick)], concurrency: 600, scheduler: false });
    const before = await cpuSeconds();
    await run.measure(run.size, async () => {
      await producer.enqueueMany(mail, payloads(run.size), { onBatch() {} });
      await worker.start();
      await done;
      await worker.stop();
    });
    const spent = (await cpuSeconds()).map((seconds, index) => seconds - (before[index] ?? 0));
    const total = spent.reduce((sum, seconds) => sum + seconds);
    run.record('cluster µs a task', (total * 1e6) / run.size);
    run.record('busiest primary / mean', Math.max(...spent) / (total / primaries));
    await producer.close();
  } finally {
    await cluster.close();
  }
}

export default [
  {
    name: 'cluster',
    title: 'enqueue and process one queue of six shards, by the number of primaries',
    size: 120_000,
    contenders: {
      'three primaries': (run) => onPrimaries(run, 3),
      'one primary': (run) => onPrimaries(run, 1),
    },
    targets: [
      { figure: 'busiest primary / mean', atMost: 1.15 },
      { figure: 'cluster µs a task', against: 'one primary', atMost: 1.25 },
    ],
  },
] satisfies Scenario[];
