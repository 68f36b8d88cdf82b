import type { Order } from './workload.js';

export const OUTBOX_RULES = {
  lost: 'committed tasks that never ran',
  phantom: 'tasks that ran though their transaction did not commit',
  twice: 'tasks that were made twice',
  order: 'tasks that overtook an earlier commit of their key',
  leftover: 'rows, or remembered ids, left at the end',
  crash: 'processes that died unasked',
};

export type OutboxViolation = [rule: keyof typeof OUTBOX_RULES, detail: string];

export interface Evidence {
  /** What the application's own table holds: it was written in the same transactions. */
  committed: Order[];
  /** Each call of the handler. A kill of Redis may repeat one. */
  started: Order[];
  /** By Redis's own count, in which a task completes once. */
  completed: number;
  leftovers: string[];
  crashes: string[];
}

const nameOf = ({ lane, n }: Order) => `${lane} ${n}`;

export function checkOutbox({ committed, started, completed, leftovers, crashes }: Evidence): OutboxViolation[] {
  const [due, ran] = [new Set(committed.map(nameOf)), new Set<string>()];
  const violations: OutboxViolation[] = [];
  const latest = new Map<string, number>();
  for (const order of started) {
    const name = nameOf(order);
    if (ran.has(name)) continue;
    ran.add(name);
    if (!due.has(name)) violations.push(['phantom', name]);
    if (order.n < (latest.get(order.lane) ?? 0)) violations.push(['order', name]);
    latest.set(order.lane, order.n);
  }
  for (const name of due) if (!ran.has(name)) violations.push(['lost', name]);
  if (completed > ran.size) violations.push(['twice', `${completed} completions of ${ran.size} tasks`]);
  for (const leftover of leftovers) violations.push(['leftover', leftover]);
  for (const crash of crashes) violations.push(['crash', crash]);
  return violations;
}
