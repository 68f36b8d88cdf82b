import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

const tend = script<{ waiting: boolean; unfinished: boolean }>('shared-limits/tend-lines');
const MAX_STEPS = 1000;

/**
 * Says which shared limits this node asks for on a shard. The tasks in line for a limit that no node asks for become ready
 * again. Returns whether tasks wait for one of this node's.
 */
export async function tendLines(engine: Engine, shard: Shard, limits: Iterable<string>): Promise<boolean> {
  const args = { node: engine.id, kept: new Map([...limits].map((name) => [name, true])) };
  for (let step = 1; ; step++) {
    const { waiting, unfinished } = await engine.run(tend, shard, args);
    if (!unfinished || step === MAX_STEPS) return waiting;
  }
}
