import { createAdmin, createWorker, defineTask, PermanentError } from 'drovermq';
import type { Admin, AdminOptions, QueueRef, TaskQuery, WorkerOptions } from 'drovermq';
import { onTestFinished } from 'vitest';

/** An admin, and a way to start workers, that last as long as the calling test. */
export function openFleet(options: AdminOptions) {
  const admin = createAdmin({ timeout: '30s', ...options });
  onTestFinished(() => admin.close());
  return {
    admin,
    producer: admin.producer,
    counts: async (queue: string) => (await admin.queues.get(queue))?.counts,
    stateOf: async (id: string) => (await admin.tasks.get(id))?.state,
    work: async (workerOptions: WorkerOptions) => {
      const worker = createWorker({ ...options, shutdownTimeout: 0, ...workerOptions });
      onTestFinished(() => worker.stop());
      await worker.start();
      return worker;
    },
  };
}

export type Order = { fail?: string; retry?: boolean; hang?: boolean; [field: string]: unknown };

/** A task that does what its input says. */
export function obedientTask(queue: QueueRef, name = 'obey') {
  return defineTask({
    name,
    queue,
    backoff: '1h',
    async run(order: Order, ctx) {
      if (order.fail) throw new PermanentError(order.fail);
      if (order.retry) throw new Error('not yet');
      if (order.hang) await new Promise((resolve) => ctx.signal.addEventListener('abort', resolve));
      return 'done';
    },
  });
}

export async function listAll(admin: Admin, query: TaskQuery) {
  const items = [];
  let cursor: string | undefined;
  do {
    const page = await admin.tasks.list({ ...query, cursor });
    items.push(...page.items);
    cursor = page.cursor;
  } while (cursor);
  return items;
}

export const idsOf = (items: { id: string }[]) => items.map(({ id }) => id);
export const numbered = (count: number): Order[] => Array.from({ length: count }, (_, n) => ({ n }));
