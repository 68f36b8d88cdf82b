import { messageOf, type FinalState } from '@drover/core';
import type { RedisClient } from '@drover/redis';
import { ErrorCode, Job, type MinimalJob, type RedisQueueBackend } from 'bullmq';
import type { Claim } from '../claim/claim.js';
import type { Engine } from '../engine.js';
import { SHARED } from '../layout/constants.js';
import { KEY_NAMES, redisKey } from '../layout/keys.js';
import type { TaskAddress } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { attempt } from '../tasks/task-reader.js';
import { hasStockCode, withBackend } from './backend.js';
import { addNextJob, type StockJob, type StockQueue } from './repeats.js';

// What BullMQ's own code does for other clients' jobs. This file is loaded only when there is such a job.

interface Ending {
  state: FinalState;
  /** It is being deleted, whatever its own options keep. */
  discard?: boolean;
}

const untieCancelled = script('stock/untie-cancelled');

/**
 * Finishes a job that handOverToStock() in lua/hand-over.lua left active, so that its parent, its deduplication and
 * its scheduler hear of it. Only the holder of the hand-over's lock can, which makes a repeat harmless.
 */
export function finishWithStock(engine: Engine, { shard, jobId }: TaskAddress, ending: Ending): Promise<void> {
  return withBackend(engine, shard, async (backend, client) => {
    await finish({ engine, shard, backend, client }, jobId, ending);
    await pinIfInNeed(client, { shard, jobId });
    // BullMQ knows nothing of our index, which would go on counting a job that it did not keep.
    if (ending.state !== 'cancelled' && ending.state !== 'expired') return;
    if (!(await client.exists(shard.base + jobId))) await client.zrem(redisKey(shard, ending.state), jobId);
  });
}

/** Adds the job that follows a claimed one, for the job scheduler `repeats`. */
export function repeatWithStock(engine: Engine, { shard, jobId, optionsText }: Claim, repeats: string): Promise<void> {
  return withBackend(engine, shard, (backend, client) =>
    addNextJob({ engine, shard, backend, client }, repeats, { id: jobId, opts: readOptions(optionsText) }),
  );
}

async function finish(queue: StockQueue, jobId: string, { state, discard }: Ending): Promise<void> {
  const { shard, backend, client } = queue;
  const [key, token] = [shard.base + jobId, SHARED.HANDOVER_LOCK + state];
  if ((await client.get(key + KEY_NAMES.lock)) !== token) return;
  const fields = ['opts', 'rjk', 'returnvalue', 'failedReason', 'd.attention'];
  const [opts, scheduler, result, reason, attention] = await client.hmget(key, ...fields);
  const job = { id: jobId, opts: readOptions(opts) };
  // A job that was cancelled before it began has not yet made way for the next.
  if (scheduler) await addNextJob(queue, scheduler, job);
  if (attention) job.opts = { ...job.opts, removeOnComplete: false, removeOnFail: false };
  if (state === 'completed') return complete(backend, job, result || 'null', token);
  if (state === 'cancelled') await untieCancelled.run(client, shard, { id: jobId });
  // Only a job that failed can have run out of attempts.
  const attempts = state === 'failed' ? (job.opts.attempts ?? 0) : Number.MAX_SAFE_INTEGER;
  const removeOnFail = (discard && !attention) || job.opts.removeOnFail;
  return fail(backend, { id: jobId, opts: { ...job.opts, attempts, removeOnFail } }, reason ?? '', token);
}

/** Puts a finished workflow run that needs attention beyond retention, as record() in retention/lua/finished.lua does. */
async function pinIfInNeed(client: RedisClient, { shard, jobId }: TaskAddress): Promise<void> {
  const [attention, finishedOn] = await client.hmget(shard.base + jobId, 'd.attention', 'finishedOn');
  if (!attention || !finishedOn) return;
  for (const set of ['completed', 'failed'] as const) {
    await client.zadd(redisKey(shard, set), 'XX', SHARED.PINNED + Number(finishedOn), jobId);
  }
}

async function complete(backend: RedisQueueBackend, job: StockJob, result: string, token: string): Promise<void> {
  try {
    // This form takes the result as the text that it already is.
    const args = backend.moveToCompletedArgs(job as MinimalJob, result, job.opts.removeOnComplete as boolean, token);
    await backend.moveToFinished(job.id, args);
  } catch (error) {
    // As with a stock worker, a parent that returns before its children have succeeded fails.
    if (!hasStockCode(error, ErrorCode.JobPendingChildren, ErrorCode.JobHasFailedChildren)) throw error;
    await fail(backend, { id: job.id, opts: { attempts: 0, ...job.opts } }, messageOf(error), token);
  }
}

async function fail(backend: RedisQueueBackend, job: StockJob, reason: string, token: string): Promise<void> {
  await backend.moveToFailed(job as MinimalJob, reason, job.opts.removeOnFail as boolean, token, false);
}

/** Damaged options must not keep a job active for ever. */
function readOptions(json: string | null | undefined): StockJob['opts'] {
  return attempt(() => Job.optsFromJSON(json ?? '{}')) ?? {};
}
