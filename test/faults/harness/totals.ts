import type { Redis } from 'ioredis';
import type { Violation } from './checker.js';
import type { Kind } from './kinds.js';

const QUEUES = [
  'main',
  'limited',
  'flows',
  'sagas',
  'side',
  'sized',
  'bulk',
  'rated',
  'keyed',
  'shared',
  'adopted',
] as const;
const STATES = ['completed', 'failed', 'cancelled'] as const;

type Queue = (typeof QUEUES)[number];
export type State = (typeof STATES)[number];
type Total = `${Queue} ${State}`;

/** How many tasks have ever ended, by queue and final state. One that is absent is 0. */
export type Totals = Partial<Record<Total, number>>;

/** Also counts ticks and workflows' children, whose ends the ledger does not follow. */
const UNCHECKED: Total = 'side completed';
const QUEUE_OF: Partial<Record<Kind, Queue>> = {
  limited: 'limited',
  workflow: 'flows',
  saga: 'sagas',
  cancelled: 'side',
  sized: 'sized',
  bulk: 'bulk',
  rated: 'rated',
  keyRated: 'keyed',
  shared: 'shared',
  adopted: 'adopted',
};

const totalOf = (kind: Kind, state: State): Total => `${QUEUE_OF[kind] ?? 'main'} ${state}`;

/** Redis's own counts, from its keys, since the admin API has none for cancelled tasks. */
export async function readTotals(primaries: Redis[]): Promise<Totals> {
  const totals: Totals = {};
  for (const client of primaries) {
    for (const queue of QUEUES) {
      for (const key of await client.keys(`*:{${queue}*}:totals`)) {
        const counts = await client.hgetall(key);
        for (const state of STATES) {
          totals[`${queue} ${state}`] = (totals[`${queue} ${state}`] ?? 0) + Number(counts[state] ?? 0);
        }
      }
    }
  }
  return totals;
}

/** The totals that the ledger allows. A failover undoes an end together with its count, so it loosens none. */
export class ExpectedTotals {
  private readonly least: Totals = {};
  private readonly most: Totals = {};

  /** Counts a task that ended in one of `states`. */
  add(kind: Kind, ...states: State[]): void {
    this.addPossible(kind, ...states);
    if (states.length !== 1) return;
    const total = totalOf(kind, states[0]!);
    this.least[total] = (this.least[total] ?? 0) + 1;
  }

  /** The same for a task that may be in no count. */
  addPossible(kind: Kind, ...states: State[]): void {
    for (const state of states) this.allow(totalOf(kind, state), 1);
  }

  allow(total: Total, more: number): void {
    this.most[total] = (this.most[total] ?? 0) + more;
  }

  *compare(totals: Totals): Generator<Violation> {
    for (const total of QUEUES.flatMap((queue) => STATES.map((state): Total => `${queue} ${state}`))) {
      const [least, most, counted] = [this.least[total] ?? 0, this.most[total] ?? 0, totals[total] ?? 0];
      if (total === UNCHECKED || (least <= counted && counted <= most)) continue;
      const expected = least === most ? least : `${least} to ${most}`;
      yield [counted < least ? 'lost' : 'twice', `${total}: the ledger has ${expected}, and Redis counts ${counted}`];
    }
  }
}
