import { messageOf, type RedisClient } from '@drover/core';
import { createRedisBackend, defaultRepeatStrategy, ErrorCode, Job, JobScheduler } from 'bullmq';
import type { ConnectionOptions, JobsOptions, MinimalJob, RedisQueueBackend, RepeatOptions } from 'bullmq';
import type { Claim } from './claim.js';
import type { Engine } from './engine.js';
import type { Shard, TaskAddress } from './layout.js';

// What BullMQ's own code does for other clients' jobs. This file is loaded only when there is such a job.

type StockOptions = JobsOptions & { repeat?: RepeatOptions };

interface StockJob {
  id: string;
  opts: StockOptions;
}

interface Ending {
  state: string;
  /** It is being deleted, whatever its own options keep. */
  discard?: boolean;
}

const backends = new WeakMap<RedisClient, RedisQueueBackend>();

/**
 * Finishes a job that handOverToStock() in lua/lib/conclude.lua left active, so that its parent, its deduplication and
 * its scheduler hear of it. Only the holder of the hand-over's lock can, which makes a repeat harmless.
 */
export function finishWithStock(engine: Engine, address: TaskAddress, ending: Ending): Promise<void> {
  const { shard, jobId } = address;
  return withBackend(engine, shard, async (backend, client) => {
    await finish(engine, backend, client, address, ending);
    // BullMQ knows nothing of our index, which would go on counting a job that it did not keep.
    const isIndexed = ending.state === 'cancelled' || ending.state === 'expired';
    if (isIndexed && !(await client.exists(shard.base + jobId))) await client.zrem(shard.own + ending.state, jobId);
  });
}

/** Adds the next job of the stock job scheduler that made `claim`, as a stock worker does when it takes one. */
export async function repeatWithStock(engine: Engine, { shard, jobId, options, rare }: Claim): Promise<void> {
  const { repeats } = rare;
  if (repeats === undefined) return;
  await withBackend(engine, shard, (backend) =>
    scheduleNext(engine, backend, repeats, { id: jobId, opts: readOptions(options) }),
  );
}

async function finish(
  engine: Engine,
  backend: RedisQueueBackend,
  client: RedisClient,
  { shard, jobId }: TaskAddress,
  { state, discard }: Ending,
): Promise<void> {
  const [key, token] = [shard.base + jobId, `handover-${state}`];
  if ((await client.get(`${key}:lock`)) !== token) return;
  const [opts, scheduler, result, reason] = await client.hmget(key, 'opts', 'rjk', 'returnvalue', 'failedReason');
  const job = { id: jobId, opts: readOptions(opts) };
  // A job that was cancelled before it began has not yet made way for the next.
  if (scheduler) await scheduleNext(engine, backend, scheduler, job);
  if (state === 'completed') return complete(backend, job, result || 'null', token);
  // Only a job that failed can have run out of attempts.
  const attempts = state === 'failed' ? (job.opts.attempts ?? 0) : Number.MAX_SAFE_INTEGER;
  const removeOnFail = discard || job.opts.removeOnFail;
  return fail(backend, { id: jobId, opts: { ...job.opts, attempts, removeOnFail } }, reason ?? '', token);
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

/** It does nothing unless `job` is the scheduler's latest. The next job's name and data come from its template. */
async function scheduleNext(
  { logger }: Engine,
  backend: RedisQueueBackend,
  schedulerId: string,
  { id, opts }: StockJob,
): Promise<void> {
  if (!opts.repeat?.pattern === !opts.repeat?.every) return;
  const repeatStrategy = (after: number, repeat: RepeatOptions) => {
    try {
      return defaultRepeatStrategy(after, repeat);
    } catch (err) {
      // A custom strategy lives in the stock worker's code.
      logger.error(
        { err, queue: backend.qualifiedName, schedulerId },
        'a BullMQ job scheduler ends: its pattern is not cron',
      );
      return undefined;
    }
  };
  // The backend knows the queue, so the name given here is not used.
  const scheduler = new JobScheduler('stock', { connection: {}, settings: { repeatStrategy } }, () => backend);
  await scheduler.upsertJobScheduler(schedulerId, opts.repeat ?? {}, '', {}, opts, { override: false, producerId: id });
}

/** Runs `work` on the engine's connection and under its rules, so it may run again after a lost reply. */
function withBackend(
  engine: Engine,
  { bullmq }: Shard,
  work: (backend: RedisQueueBackend, client: RedisClient) => Promise<void>,
): Promise<void> {
  return engine.connection.send(async (client) => {
    const options = { connection: client as ConnectionOptions, skipVersionCheck: true, skipWaitingForReady: true };
    // The connection reports its own errors.
    const shared = backends.get(client) ?? createRedisBackend(bullmq.name, options).on('error', () => {});
    backends.set(client, shared);
    try {
      await work(shared.forQueue(bullmq.name, bullmq.prefix) as RedisQueueBackend, client);
    } catch (error) {
      // Another node finished it first, or someone removed it.
      const { JobNotExist, JobNotInState, JobLockNotExist, JobLockMismatch } = ErrorCode;
      if (!hasStockCode(error, JobNotExist, JobNotInState, JobLockNotExist, JobLockMismatch)) throw error;
    }
  });
}

/** Damaged options must not keep a job active for ever. */
function readOptions(json: string | null | undefined): StockOptions {
  try {
    return Job.optsFromJSON(json ?? '{}');
  } catch {
    return {};
  }
}

function hasStockCode(error: unknown, ...codes: ErrorCode[]): boolean {
  return codes.includes((error as { code: ErrorCode }).code);
}
