import { asPermanent, decode, inCleanContext, PutBack, settlesWithin, shardOf, type Handler } from '@drover/core';
import { carryInbox, copyToShard, type ClaimOutcome, type Engine } from '@drover/engine';
import type { ShardStates } from '../claiming/shard-states.js';
import type { ActiveRun } from './active-run.js';
import { failure } from './outcome.js';

/**
 * For a task that was enqueued without its key, and claimed only to be given it. The outcome sends the task back to wait
 * under that key, in the key's own shard.
 */
export async function findKey(
  engine: Engine,
  run: ActiveRun,
  handler: Handler,
  served: ShardStates,
  timeout: number,
): Promise<ClaimOutcome> {
  const { name, shard, data, extras } = run.claim;
  const limits = handler.settings.keyLimits ?? { group: name, concurrency: 1, ordered: false };
  // A workflow whose definition gained a key in mid-run. Failing it would skip its undos, and moving it would leave its
  // journal behind.
  const hasBegun = extras.version !== undefined;
  let key: string;
  try {
    const found = Promise.resolve(
      extras.links?.rawKey ?? inCleanContext(() => handler.keyOf(decode(engine.cipher.open(data)))),
    );
    // Ordered keys wait for this answer, so a schema that hangs must not be waited for.
    if (!(await settlesWithin(found, timeout))) return { type: 'unserved' };
    key = await found;
  } catch (error) {
    if (error instanceof PutBack) return { type: 'unserved' };
    return hasBegun ? { type: 'keyed', key: run.id, limits } : failure(run, asPermanent(error));
  }
  const index = shardOf(key, shard.count);
  const home = served.ofQueue(shard.queue).find((other) => other.shard.index === index);
  if (!home || index === shard.index || hasBegun) return { type: 'keyed', key, limits };
  try {
    await copyToShard(engine, run.claim, home.shard, key, limits);
    if (handler.settings.version !== undefined) await carryInbox(engine, run.claim, home.shard);
    return { type: 'moved', shard: index };
  } catch {
    return { type: 'unstarted' };
  }
}
