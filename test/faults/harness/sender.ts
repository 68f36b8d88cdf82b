import { setTimeout as sleep } from 'node:timers/promises';
import type { DroverError, Producer } from 'drovermq';
import { isFunction, kindOf } from './kinds.js';
import { now, type Ledger } from './ledger.js';
import { payloadOf } from './payloads.js';
import { sharedTaskOf } from './shared-lane.js';
import { DELAY, type Input, type Result, type Workload } from './workload.js';

export type Sender = ReturnType<typeof createSender>;

/** Uses a producer as a careful application does, and writes down what it is told. */
export function createSender(producer: Producer, tasks: Workload, { note, noteSoon }: Ledger, patience: number) {
  return {
    /** Returns the id, unless the task was refused. After an unknown outcome it sends the same id until it knows. */
    async send(input: Input): Promise<string | undefined> {
      const { n } = input;
      const [kind, sentAt] = [kindOf(n), now()];
      const usual = kind === 'shared' ? sharedTaskOf(n) : kind;
      const name = isFunction(n) && `${kind}Function` in tasks ? `${kind}Function` : usual;
      const task = (name in tasks ? tasks[name as 'ordered'] : tasks.work) as typeof tasks.work;
      const delay = kind === 'delayed' ? DELAY : kind === 'cancelled' ? (n % 3) * 50 : 0;
      const keepResult = kind === 'awaited' ? patience : undefined;
      for (let id: string | undefined; ; await sleep(200)) {
        try {
          const sent = await (delay
            ? producer.enqueueIn(delay, task, input, { id })
            : producer.enqueue(task, input, { id, keepResult }));
          noteSoon(id ? 'resent' : 'acknowledged', n, kind, sentAt);
          return sent;
        } catch (failure) {
          const error = failure as DroverError;
          if (!['OUTCOME_UNKNOWN', 'NOT_SENT', 'REDIS_FULL'].includes(error.code)) throw error;
          if (error.code === 'OUTCOME_UNKNOWN') id = error.id;
          if (id) continue;
          noteSoon('refused', n, kind, sentAt);
          return undefined;
        }
      }
    },

    async cancel(n: number, id: string): Promise<void> {
      note('dequeued', n, 'asked');
      note('dequeued', n, await producer.dequeue(id).catch(() => 'asked'));
    },

    async awaitResult({ n, size }: Input, id: string): Promise<void> {
      try {
        const [of, , payload] = await producer.result<Result>(id, { timeout: patience });
        const expected = size === undefined ? undefined : payloadOf(n, 'result', size);
        if (of !== n || payload !== expected) note('damaged', n, 'result');
        noteSoon('awaited', n, 'arrived');
      } catch (error) {
        note('awaited', n, (error as Partial<DroverError>).code ?? String(error));
      }
    },
  };
}
