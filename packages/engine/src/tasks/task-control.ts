import { createHash, randomUUID } from 'node:crypto';
import type { DequeueOutcome, InboxContent } from '@drover/core';
import { sealMessage } from '../encryption/journal.js';
import type { Engine } from '../engine.js';
import { SHARED } from '../layout/constants.js';
import type { TaskAddress } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { carryInbox } from './shard-moves.js';

type Delivery = 'delivered' | 'finished' | 'not-found' | 'full' | 'too-many-keys' | { otherTask: string };

const cancel = script<[DequeueOutcome, boolean, boolean]>('tasks/cancel');
const deliver = script<Delivery | { movedTo: number }>('tasks/deliver');

export const MAX_UNREAD_SIGNALS = 10_000;
/** A run forgets none, or a late repeat would count. Each is stored as a digest, so this bounds their bytes too. */
export const MAX_SIGNAL_KEYS = 100_000;
/** Short, since ends are many, and one that is repeated later only takes room in its run's journal. */
const END_RECEIPT_LIFE = 60_000;

/** `parent` is the run that cancels its own child. `posted` says that there are hand-offs to relay. */
export async function cancelTask(
  engine: Engine,
  { shard, jobId }: TaskAddress,
  parent?: { id: string; call: string },
): Promise<{ outcome: DequeueOutcome; posted: boolean; isFanOut: boolean }> {
  const [outcome, posted, isFanOut] = await engine.run(cancel, shard, { id: jobId, parent, ...engine.newRequest() });
  return { outcome, posted, isFanOut };
}

/** Puts a message in a workflow run's inbox, once however often it is sent. Of the ends of one child, the first counts. */
export async function deliverMessage(
  engine: Engine,
  { shard, jobId }: TaskAddress,
  message: InboxContent,
  { task, idempotencyKey }: { task?: string; idempotencyKey?: string } = {},
): Promise<Delivery> {
  const { gate } = engine;
  // A child's end is a copy of what Redis holds already.
  const isSignal = message.type === 'signal';
  if (isSignal) await gate.admit();
  const key = idempotencyKey && createHash('sha256').update(idempotencyKey).digest('base64url').slice(0, 22);
  const messageId = key ? `${jobId}:${key}` : (message.type === 'child' && message.id) || randomUUID();
  const terms = isSignal
    ? {
        hasNoSecret: !gate.hasSecret,
        limit: MAX_UNREAD_SIGNALS,
        remember: SHARED.RECEIPT_LIFE,
        key,
        maxKeys: MAX_SIGNAL_KEYS,
      }
    : { remember: END_RECEIPT_LIFE };
  // The key goes with the message, for a move to another shard and for the run to release.
  const args = {
    id: jobId,
    message: JSON.stringify({ ...sealMessage(engine.cipher, message), key }),
    task,
    messageId,
    ...terms,
  };
  const delivery = await engine.run(deliver, shard, args);
  if (delivery === SHARED.NEEDS_SECRET) throw gate.onRefused();
  if (typeof delivery === 'string' || 'otherTask' in delivery) return delivery;

  // It must not overtake those that wait in the original, and the worker that moves the run may have died.
  const to = (await engine.queues.resolve(shard.queue)).shards[delivery.movedTo];
  if (!to) return 'not-found';
  await carryInbox(engine, { shard, jobId }, to);
  const atCopy = await engine.run(deliver, to, args);
  return typeof atCopy === 'string' || 'otherTask' in atCopy ? atCopy : 'not-found';
}
