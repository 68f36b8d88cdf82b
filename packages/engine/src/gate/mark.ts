import { DroverError } from '@drover/core';
import { FORMAT_VERSION } from '@drover/redis';
import type { Engine } from '../engine.js';
import { SHARED } from '../layout/constants.js';
import { blobPrefixes } from '../layout/keys.js';
import type { EncryptionMark } from '../queues/namespace-record.js';
import { script } from '../scripts/script.js';

const mark = script<EncryptionMark | false>('gate/mark');
const flag = script('gate/flag');
const fenceBlobs = script('blobs/fence');
const SHARDS_AT_ONCE = 500;

/**
 * The fleet's mark comes first. A client that registers a queue after that learns of it there, and any other queue is in
 * the list whose shards are then flagged. Whoever finds it half done does it again.
 */
export async function markEncrypted(engine: Engine, timeout?: number): Promise<void> {
  const { record, namespace } = engine;
  await record.ask({ writes: true }, timeout);
  if (record.encryption === 'on') return;
  if ((record.format ?? 0) < SHARED.ENCRYPTION_FORMAT) {
    const problem = `The namespace "${namespace}" is in format ${record.format}, which cannot hold encrypted data.`;
    const remedy = `Once no process of version 0.1 is left, raise it to format ${FORMAT_VERSION} with \`drover upgrade\` or admin.upgrade(). Until then, set encrypt: false (DROVER_ENCRYPT=false).`;
    throw new DroverError('INCOMPATIBLE', `${problem} ${remedy}`);
  }
  await setMark(engine, 'marking');
  await Promise.all([flagShards(engine, true), engine.run(fenceBlobs, blobPrefixes(namespace), {})]);
  await setMark(engine, 'on');
  engine.logger.info({ namespace }, 'namespace marked as encrypted; processes that have no secret can no longer write');
}

/** Lets clients that have no secret write again. It decrypts nothing. */
export async function unmarkEncrypted(engine: Engine): Promise<void> {
  await engine.record.ask({ writes: true });
  // The flags first, or a worker that hears of it would still be given nothing.
  await flagShards(engine, false);
  await setMark(engine, 'off');
}

async function setMark(engine: Engine, to: EncryptionMark): Promise<void> {
  engine.record.hear((await engine.run(mark, engine.fleet, { to })) || undefined);
}

async function flagShards(engine: Engine, isEncrypted: boolean): Promise<void> {
  const shards = (await engine.queues.list()).flatMap((queue) => queue.shards);
  while (shards.length > 0) {
    await Promise.all(
      shards.splice(0, SHARDS_AT_ONCE).map((shard) => engine.errands.run(flag, shard, { isEncrypted })),
    );
  }
}
