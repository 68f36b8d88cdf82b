import { DroverError } from '@drover/core';
import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import type { Script } from '../scripts/script.js';

export type RunScript = <Reply>(script: Script<Reply>, shard: Shard, args: object) => Promise<Reply>;

const MAX_STARTS = 5;
const BROKEN = new Error('Redis has been connected to again.');

/**
 * For work that tells Redis what Redis has answered before. After a reconnect Redis may have come back without that, so
 * nothing more is sent, and the work starts again.
 */
export async function runUnbroken<Result>(
  { connection }: Engine,
  work: (run: RunScript) => Promise<Result>,
): Promise<Result> {
  for (let start = 0; start < MAX_STARTS; start++) {
    let answeredOn: number | undefined;
    const run: RunScript = async (script, shard, args) => {
      const reply = await connection.send(async (client) => {
        const { readySince } = connection;
        if (readySince !== (answeredOn ?? readySince)) return undefined;
        const answer = await script.run(client, shard, args);
        answeredOn ??= readySince;
        return { answer };
      });
      if (!reply) throw BROKEN;
      return reply.answer;
    };
    try {
      return await work(run);
    } catch (error) {
      if (error !== BROKEN) throw error;
    }
  }
  throw new DroverError('OUTCOME_UNKNOWN', 'The connection to Redis keeps breaking.');
}
