import { listNodes, readSharedLimit } from '@drover/engine';
import type { Engine, NodeRecord, StoredQueue } from '@drover/engine';
import { countQueue, readHolders, type QueueFigures, type ShardSurvey } from '@drover/engine/admin';
import { liveNodesOf, sum, type Facts } from './facts.js';

/** How many tasks a reading looks at, over all its shards that have a backlog, and the least in one. */
const DEPTH = { total: 1000, least: 4 };
/** Leases are read for nodes that serve up to so many queues, and of so many tasks in each shard. */
const LEASES = { queues: 50, depth: 200 };

/** What the queues of one reading have in common, which is read once for all of them. */
export interface Reading {
  fleet: NodeRecord[];
  depth: number;
  figuresOf(queue: StoredQueue): Promise<QueueFigures>;
  /** What the tasks that wait in these shards compete for with other queues. */
  around(queue: StoredQueue, shards: ShardSurvey[]): Promise<Pick<Facts, 'sharedLimits' | 'leases'>>;
}

export async function beginReading(engine: Engine, queues: StoredQueue[]): Promise<Reading> {
  const figuresOf = onceEach((queue: StoredQueue) => countQueue(engine, queue));
  const sharedLimitOf = onceEach((name: string) => readSharedLimit(engine, name));
  const holdersIn = onceEach(async (name: string) => {
    const queue = engine.queues.known(name) ?? (await engine.queues.find(name));
    return queue && readHolders(engine, queue, LEASES.depth);
  });
  const [fleet, figures] = await Promise.all([listNodes(engine), Promise.all(queues.map(figuresOf))]);
  const backlogged = queues.filter((_, index) => figures[index]?.counts.waiting);
  const shardCount = sum(backlogged, ({ shards }) => shards.length);

  function queuesBeside({ name: queue }: StoredQueue): string[] {
    const nodes = liveNodesOf({ fleet, queue });
    if (nodes.some((node) => node.queues.length > LEASES.queues)) return [];
    return nodes.flatMap((node) => node.queues.map(({ name }) => name));
  }

  return {
    fleet,
    depth: Math.max(DEPTH.least, Math.floor(DEPTH.total / Math.max(1, shardCount))),
    figuresOf,
    async around(queue, shards) {
      const limited = shards.flatMap(({ kinds, lines, keys }) => [...kinds, ...lines, ...keys.map(({ kind }) => kind)]);
      const limits = limited.flatMap((item) => item?.limit ?? []);
      const [sharedLimits, leases] = await Promise.all([
        readEach(limits, sharedLimitOf),
        readEach(shards.length > 0 ? queuesBeside(queue) : [], holdersIn),
      ]);
      return { sharedLimits, leases };
    },
  };
}

function onceEach<Key, Value>(read: (key: Key) => Promise<Value>) {
  const asked = new Map<Key, Promise<Value>>();
  return (key: Key) => {
    const answer = asked.get(key) ?? read(key);
    asked.set(key, answer);
    return answer;
  };
}

/** By name, those that exist. */
async function readEach<Value>(names: string[], read: (name: string) => Promise<Value | undefined>) {
  const entries = await Promise.all([...new Set(names)].map(async (name) => [name, await read(name)] as const));
  return new Map(entries.flatMap(([name, value]) => (value ? [[name, value]] : [])));
}
