import { asPermanent, decode, inCleanContext, PutBack, settlesWithin, shardOf, type Handler } from '@drover/core';
import { carryInbox, copyToShard, readEdits, type ClaimOutcome, type Engine } from '@drover/engine';
import type { ShardStates } from '../claiming/shard-states.js';
import type { ActiveRun } from './active-run.js';
import { failure } from './outcome.js';

/**
 * For a task that was enqueued without its key or has been edited, and is claimed only to be given its key. The outcome
 * sends the task back to wait under that key, in the key's own shard.
 */
export async function findKey(
  engine: Engine,
  run: ActiveRun,
  handler: Handler,
  served: ShardStates,
  timeout: number,
): Promise<ClaimOutcome> {
  const { name, shard, extras } = run.claim;
  const limits = handler.settings.keyLimits ?? { group: name, concurrency: 1, ordered: false };
  // A workflow whose definition gained a key in mid-run. Failing it would skip its undos, and moving it would leave its
  // journal behind.
  const hasBegun = extras.version !== undefined;
  let key: string;
  try {
    const found = keyOf(engine, run, handler);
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

/** A key that came with the task stays, unless it was made from an input that has since been replaced. */
async function keyOf(engine: Engine, { id, claim }: ActiveRun, handler: Handler): Promise<string> {
  const keyFrom = async (data: string) => inCleanContext(() => handler.keyOf(decode(engine.cipher.open(data))));
  const { rawKey, edited } = claim.extras.links ?? {};
  if (rawKey === undefined) return keyFrom(claim.data);
  if (!edited || !handler.settings.keyLimits) return rawKey;

  const edits = await readEdits(engine, claim).catch(() => Promise.reject(new PutBack()));
  async function gaveKey(old: string | undefined): Promise<boolean> {
    // Most keys are made from the input, so an old input that is lost is taken to have given this one.
    if (old === undefined || engine.cipher.lacksSecretFor(old)) return true;
    try {
      return (await keyFrom(old)) === rawKey;
    } catch (error) {
      if (error instanceof PutBack) throw error;
      return false;
    }
  }
  // A run whose input gave no key has its id for one.
  const wasMade = rawKey === id || (await Promise.all(edits.map(({ input }) => gaveKey(input)))).includes(true);
  return wasMade ? keyFrom(claim.data) : rawKey;
}
