import { randomUUID } from 'node:crypto';
import type { DequeueOutcome, InboxContent } from '@drover/core';
import type { Engine } from '../engine.js';
import type { TaskAddress } from '../layout/shards.js';
import { script } from '../scripts/script.js';

type Delivery = 'delivered' | 'finished' | 'not-found' | 'full' | { otherTask: string };

const cancel = script<[DequeueOutcome, boolean]>('tasks/cancel');
const deliver = script<Delivery>('tasks/deliver');

export const MAX_UNREAD_SIGNALS = 10_000;

/** With `forestall`, a task that has not been added yet never will be. `posted` says that there are hand-offs to relay. */
export async function cancelTask(
  engine: Engine,
  { shard, jobId }: TaskAddress,
  { forestall = false } = {},
): Promise<{ outcome: DequeueOutcome; posted: boolean }> {
  const [outcome, posted] = await engine.run(cancel, shard, { id: jobId, forestall, ...engine.newRequest() });
  return { outcome, posted };
}

/** Puts a message in a workflow run's inbox. A signal arrives once; a child's end may arrive again. */
export function deliverMessage(
  engine: Engine,
  { shard, jobId }: TaskAddress,
  message: InboxContent,
  task?: string,
): Promise<Delivery> {
  const once = message.type === 'signal' && { messageId: randomUUID(), limit: MAX_UNREAD_SIGNALS };
  return engine.run(deliver, shard, { id: jobId, message: JSON.stringify(message), task, ...once });
}
