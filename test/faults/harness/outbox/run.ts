import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../../topologies/deployment.js';
import { seeded } from '../seeded.js';
import { checkOutbox } from './checker.js';
import { OUTBOX_FAULTS, type OutboxFault } from './faults.js';
import { openStage, type Stage } from './stage.js';
import type { Order } from './workload.js';

export interface OutboxPlan {
  seed: number;
  /** At least this many. */
  tasks: number;
  faults: number;
  /** Tasks a second, at most. */
  rate: number;
  relays?: number;
  /** In place of the usual faults. */
  repertoire?: Record<string, OutboxFault>;
  enqueuesOutside?: boolean;
}

/** Runs the application and its relays through faults, lets them finish, and checks what ran against what committed. */
export async function runOutboxChaos(plan: OutboxPlan) {
  const { seed, rate, enqueuesOutside, relays = 2, repertoire = OUTBOX_FAULTS } = plan;
  const random = seeded(`${seed} outbox`);
  const stage = await openStage(relays, { seed, rate, enqueuesOutside });
  const faults: string[] = [];
  try {
    // Each fault comes once before any comes again.
    let deck: string[] = [];
    while (faults.length < plan.faults || stage.started.length < plan.tasks) {
      if (deck.length === 0) deck = Object.keys(repertoire);
      const [name = ''] = deck.splice(random() * deck.length, 1);
      await sleep(random() * 500);
      await makeProgress(stage);
      await repertoire[name]!(stage, random);
      faults.push(name);
    }
    await makeProgress(stage);
    await stage.application.kill();
    const leftovers = await drain(stage);
    const { rows: committed } = await stage.pool.query<Order>('SELECT lane, n FROM orders');
    const { completed } = (await stage.report()).totals;
    const crashes = stage.seats.flatMap((seat) => seat.crashes);
    const { started } = stage;
    const violations = checkOutbox({ committed, started, completed, leftovers, crashes });
    return { violations, faults, committed: committed.length, runs: started.length };
  } finally {
    await stage.close();
  }
}

async function makeProgress(stage: Stage): Promise<void> {
  const before = stage.started.length;
  await until('tasks run again', () => stage.started.length > before + 10);
  await stage.deleteKeysLike('relay-log').catch(() => {});
}

/** Gives what is still there when the time is up. */
async function drain({ pool, outbox, keysLike, isWorkerIdle }: Stage): Promise<string[]> {
  // The last commit of the application may still be on its way.
  const open = `SELECT FROM pg_stat_activity WHERE application_name = 'application'`;
  await until('the application has gone', async () => (await pool.query(open)).rowCount === 0);
  let leftovers: string[] = [];
  await until('all is relayed and run', async () => {
    const { backlog, setAside } = await outbox.status();
    leftovers = [...(backlog + setAside > 0 ? [`${backlog + setAside} rows`] : []), ...(await keysLike('relayed'))];
    return leftovers.length === 0 && (await isWorkerIdle());
  }).catch(() => {});
  return leftovers;
}
