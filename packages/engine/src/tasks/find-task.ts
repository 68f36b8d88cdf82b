import { parseId } from '@drover/core';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import type { Shard, TaskAddress } from '../layout/shards.js';
import { script } from '../scripts/script.js';

// An id names its task's queue and shard. But the task may have been moved to its key's shard, and one whose sender chose
// its id is in its key's shard from the start.

const knows = script<boolean>('tasks/knows');

/** Whether the shard has the task, or its outcome. */
export function knowsTask(engine: Engine, { shard, jobId }: TaskAddress): Promise<boolean> {
  return engine.run(knows, shard, { id: jobId });
}

/** Where the task with this id is: where its id says, unless it has been moved. */
export async function findTask(engine: Engine, id: string): Promise<TaskAddress | undefined> {
  const home = await engine.queues.locate(id);
  if (!home || home.shard.count === 1) return home;
  const { jobId } = home;
  const holds = (shard: Shard) => knowsTask(engine, { shard, jobId });
  if (await holds(home.shard)) return home;
  const { shards } = await engine.queues.resolve(home.shard.queue);
  const found = await Promise.all(shards.map(holds));
  return { shard: shards[found.indexOf(true)] ?? home.shard, jobId };
}

type Act<Value> = (address: TaskAddress) => Promise<Value | undefined>;

/** Runs `act` on the task with this id, or on the one that absorbed it. Undefined means that there is no such task. */
export async function atTask<Value>(engine: Engine, id: string, act: Act<Value>): Promise<Value | undefined> {
  const value = await followingMove(engine, id, act);
  const standIn = value === undefined && (await findStandIn(engine, id));
  return standIn ? followingMove(engine, standIn, act) : value;
}

/** The task whose unique key or burst took in an enqueue with this id, for as long as that is remembered. */
async function findStandIn(engine: Engine, id: string): Promise<string | undefined> {
  const home = parseId(id)?.kind === 'task' && (await engine.queues.locate(id));
  if (!home) return undefined;
  const shards = home.shard.count === 1 ? [home.shard] : (await engine.queues.resolve(home.shard.queue)).shards;
  const found = await Promise.all(
    shards.map((shard) => engine.connection.send((client) => client.get(redisKey(shard, 'standIn', id)))),
  );
  return found.find((standIn) => standIn !== null);
}

/** Acts again at the task's new place if it was moved just then. */
async function followingMove<Value>(engine: Engine, id: string, act: Act<Value>): Promise<Value | undefined> {
  const address = await findTask(engine, id);
  const value = address && (await act(address));
  if (value !== undefined || !address || address.shard.count === 1) return value;
  const moved = await findTask(engine, id);
  return moved && moved.shard !== address.shard ? act(moved) : undefined;
}
