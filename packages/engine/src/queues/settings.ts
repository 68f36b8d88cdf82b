import {
  checkDivisible,
  DEFAULT_KEEP,
  type HandlerSettings,
  type QueueDefinition,
  type RateLimit,
  type Retention,
} from '@drover/core';
import type { Engine } from '../engine.js';
import { keyLimitsJson } from '../enqueue/new-task.js';
import { redisKey } from '../layout/keys.js';
import type { StoredQueue } from '../layout/shards.js';
import { script } from '../scripts/script.js';

/** In an operator's settings, `false` lifts a limit that the code sets. */
export interface QueueSettings {
  concurrency?: number | false;
  rateLimit?: RateLimit | false;
  keepCompleted?: Retention;
  keepFailed?: Retention;
  onOrphan?: 'retry' | 'fail';
}

interface SettingsLayers {
  code: QueueSettings;
  operator: QueueSettings;
}

export const DEFAULT_SETTINGS = {
  keepCompleted: DEFAULT_KEEP.completed,
  keepFailed: DEFAULT_KEEP.failed,
  onOrphan: 'retry',
} satisfies QueueSettings;

const configure = script<{ code: string; operator: string }>('queues/configure');

/** Writes what a worker's code declares. Without a `definition`, the queue's limits stay as they are. Returns what is stored then. */
export async function declareQueue(
  engine: Engine,
  queue: StoredQueue,
  definition: QueueDefinition | undefined,
  tasks: readonly HandlerSettings[],
): Promise<SettingsLayers> {
  const code: QueueSettings | undefined = definition && {
    concurrency: definition.concurrency,
    rateLimit: definition.rateLimit,
    keepCompleted: definition.writtenKeep.completed,
    keepFailed: definition.writtenKeep.failed,
    onOrphan: definition.onOrphan,
  };
  // An operator may have set limits while the queue was only a name, and so had one shard.
  const inherited = queue.shards.length > 1 ? (await readSettings(engine, queue)).operator : undefined;
  if (inherited) warnUnlessDivisible(engine, queue, inherited);
  return configureShards(engine, queue, {
    code,
    noEvents: definition && definition.bullmqEvents === false,
    inherited,
    onFailure: new Map(tasks.map(({ name, onFailure }) => [name, onFailure ? JSON.stringify(onFailure) : false])),
    keyed: queue.shards.length > 1 ? new Map(tasks.map(({ name, keyLimits }) => [name, !!keyLimits])) : undefined,
    workflow: new Map(tasks.map(({ name, version }) => [name, version !== undefined])),
    limited: new Map(tasks.map(({ name, sharedLimit }) => [name, sharedLimit?.name ?? false])),
    keyGroups: new Map(
      tasks.flatMap(({ keyLimits }) => (keyLimits ? [[keyLimits.group, keyLimitsJson(keyLimits)]] : [])),
    ),
  });
}

/** Sets an operator's values, and gives those named in `clear` back to the code. */
export async function overrideSettings(
  engine: Engine,
  queue: StoredQueue,
  operator: QueueSettings,
  clear: (keyof QueueSettings)[] = [],
): Promise<SettingsLayers> {
  checkDivisible(operator, queue.shards.length);
  return configureShards(engine, queue, { operator, clear });
}

/** A limit that is stored already must not keep the queue's workers from starting. */
function warnUnlessDivisible({ logger }: Engine, { name, shards }: StoredQueue, operator: QueueSettings): void {
  try {
    checkDivisible(operator, shards.length);
  } catch (err) {
    logger.warn({ err, queue: name }, "an operator's limit is below the number of shards, and acts as that number");
  }
}

export async function readSettings(engine: Engine, { shards }: StoredQueue): Promise<SettingsLayers> {
  const [code, operator] = await engine.connection.send((client) =>
    client.hmget(redisKey(shards[0], 'settings'), 'code', 'operator'),
  );
  return toLayers(code, operator);
}

/** Whether the last worker to declare this name had a workflow for it. */
export async function isServedAsWorkflow(engine: Engine, { shards }: StoredQueue, task: string): Promise<boolean> {
  const key = redisKey(shards[0], 'settings');
  return (await engine.connection.send((client) => client.hexists(key, `workflow:${task}`))) === 1;
}

async function configureShards(engine: Engine, { shards }: StoredQueue, change: object): Promise<SettingsLayers> {
  const [first] = await Promise.all(
    shards.map((shard) =>
      engine.run(configure, shard, { ...change, defaults: DEFAULT_SETTINGS, shard: shard.index, shards: shard.count }),
    ),
  );
  return toLayers(first?.code, first?.operator);
}

function toLayers(code: string | null | undefined, operator: string | null | undefined): SettingsLayers {
  return {
    code: { ...(JSON.parse(code ?? '{}') as QueueSettings) },
    operator: { ...(JSON.parse(operator ?? '{}') as QueueSettings) },
  };
}
