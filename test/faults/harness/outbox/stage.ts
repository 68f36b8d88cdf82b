import { createAdmin, createWorker } from 'drovermq';
import { createOutbox } from 'drovermq/postgres';
import pg from 'pg';
import { startPostgres, urlAt } from '../../../support/postgres-server.js';
import { startProxy } from '../../../support/proxy.js';
import { startServer } from '../../../topologies/deployment.js';
import type { Orders } from './member.js';
import { Seat } from './seat.js';
import { queue, shipping, type Order } from './workload.js';

export type Stage = Awaited<ReturnType<typeof openStage>>;

/** Postgres, a Redis that keeps its data, the application, its relays, and in this process a worker. */
export async function openStage(relayCount: number, terms: Pick<Orders, 'seed' | 'rate' | 'enqueuesOutside'>) {
  const [postgres, redis] = await Promise.all([
    // Only its processes are killed, so the machine's cache is as good as its disk.
    startPostgres({ fsync: 'off' }),
    startServer(() => ['--appendonly', 'yes', '--appendfsync', 'always']),
  ]);
  const relaysLink = await startProxy(postgres.port);
  const pool = new pg.Pool({ connectionString: postgres.url });
  const options = { redis: redis.url, logger: false as const };
  const admin = createAdmin(options);
  const outbox = createOutbox({ producer: admin.producer, pool });
  await Promise.all([outbox.migrate(), pool.query('CREATE TABLE orders (lane text, n int)')]);

  const started: Order[] = [];
  const tasks = [shipping((order) => void started.push(order))];
  const worker = createWorker({ ...options, tasks, lease: '2s', scheduler: false });
  const shared = { ...terms, redis: redis.url };
  const application = new Seat({ ...shared, role: 'application', name: 'application', postgres: postgres.url });
  const relays = Array.from(
    { length: relayCount },
    (_, index) => new Seat({ ...shared, role: 'relay', name: `relay ${index}`, postgres: urlAt(relaysLink.port) }),
  );
  const seats = [application, ...relays];
  await Promise.all([worker.start(), ...seats.map((seat) => seat.start())]);

  const report = async () => (await admin.queues.get(queue.name))!;
  const keysLike = (word: string) => redis.client.keys(`*:${word}:*`);
  return {
    postgres,
    redis,
    relaysLink,
    pool,
    outbox,
    application,
    relays,
    seats,
    started,
    report,
    keysLike,
    isWorkerIdle: async () => {
      const { waiting, running, scheduled, retrying } = (await report()).counts;
      return waiting + running + scheduled + retrying === 0;
    },
    async deleteKeysLike(word: string) {
      for (const key of await keysLike(word)) await redis.client.del(key);
    },
    async close() {
      await Promise.all([worker.stop(), admin.close(), pool.end(), ...seats.map((seat) => seat.kill())]);
      await Promise.all([relaysLink.close(), postgres.close(), redis.close()]);
    },
  };
}
