// A process of the outbox's harness: the application, or a relay.
import { setTimeout as sleep } from 'node:timers/promises';
import { createOutbox } from 'drovermq/postgres';
import { createProducer } from 'drovermq/producer';
import pg from 'pg';
import { seeded } from '../seeded.js';
import { shipping } from './workload.js';

export interface Orders {
  role: 'application' | 'relay';
  name: string;
  seed: number;
  postgres: string;
  redis: string;
  /** Tasks a second, at most. */
  rate: number;
  /** A planted bug. */
  enqueuesOutside?: boolean;
}

const LANES = 4;
const MEAN_TASKS = 3;

const orders = JSON.parse(process.argv[2]!) as Orders;
const producer = createProducer({ redis: orders.redis, logger: false });
// The relay must make its deletes durable by itself.
const options = orders.role === 'relay' ? '-c synchronous_commit=off' : undefined;
const pool = new pg.Pool({ connectionString: orders.postgres, options });
const outbox = createOutbox({ producer, pool });
const ship = shipping();

/** Transactions of one to five tasks. Some commit late, and a quarter roll back. */
async function placeOrders(lane: string): Promise<never> {
  const random = seeded(`${orders.seed} ${lane}`);
  let n = 0;
  async function transact(client: pg.Client) {
    const inputs = Array.from({ length: 1 + Math.floor(random() * (2 * MEAN_TASKS - 1)) }, () => ({ lane, n: n++ }));
    await client.query('BEGIN');
    await outbox.enqueueMany(orders.enqueuesOutside ? (sql, values) => pool.query(sql, values) : client, ship, inputs);
    await client.query('INSERT INTO orders SELECT $1, unnest($2::int[])', [lane, inputs.map((input) => input.n)]);
    if (random() < 0.05) await sleep(random() * 300);
    await client.query(random() < 0.25 ? 'ROLLBACK' : 'COMMIT');
  }
  for (;;) {
    const client = new pg.Client({ connectionString: orders.postgres, application_name: orders.role }).on(
      'error',
      () => {},
    );
    try {
      await client.connect();
      for (;;) await Promise.all([transact(client), sleep((1000 * LANES * MEAN_TASKS) / orders.rate)]);
    } catch {
      await Promise.all([client.end(), sleep(100)]);
    }
  }
}

process.on('disconnect', () => process.exit());
if (orders.role === 'relay') await outbox.start();
else for (let lane = 0; lane < LANES; lane++) void placeOrders(`${orders.name}/${lane}`);
process.send?.('started');
