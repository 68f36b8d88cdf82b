import type { HandlerSettings } from '@drover/core';
import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

type LimitedTask = Pick<HandlerSettings, 'name' | 'sharedLimit'>;

const tend = script<{ waiting: string[]; unfinished: boolean }>('shared-limits/tend-lines');
const MAX_STEPS = 1000;

/**
 * Says which shared limit each of this node's `tasks` has on a shard. Tasks that are in line for a limit which they no longer
 * have become ready again. Returns those of this node's limits for which tasks wait.
 */
export async function tendLines(engine: Engine, shard: Shard, tasks: readonly LimitedTask[]): Promise<string[]> {
  const limitOf = new Map(tasks.map(({ name, sharedLimit }) => [name, sharedLimit?.name ?? '']));
  const args = { node: engine.id, limitOf };
  for (let step = 1; ; step++) {
    const { waiting, unfinished } = await engine.run(tend, shard, args);
    if (!unfinished || step === MAX_STEPS) return waiting;
  }
}
