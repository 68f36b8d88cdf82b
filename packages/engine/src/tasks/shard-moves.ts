import { parseId, type KeyLimits } from '@drover/core';
import type { Claim } from '../claim/claim.js';
import type { Engine } from '../engine.js';
import type { Shard, TaskAddress } from '../layout.js';
import { groupedKey, keyLimitsJson } from '../enqueue/new-task.js';
import { redisKey } from '../layout/keys.js';
import { noteMove } from '../schedules/moved.js';
import { script } from '../scripts/script.js';

// A task that reaches a sharded queue without its key may land in another shard than its key's. The worker that keys it
// copies it there under the same id, and then deletes the original with the outcome `moved`. A task whose sender chose its
// id is in its key's shard from the start, whichever shard the id names.

const adopt = script('tasks/move-to-shard');
const knows = script<boolean>('tasks/knows');
/** For those who await a result to follow its task, which may end before they have. */
const TIME_TO_FOLLOW = 60_000;

export async function copyToShard(
  engine: Engine,
  claim: Claim,
  to: Shard,
  key: string,
  limits: KeyLimits,
): Promise<void> {
  const { shard, jobId: id, name, data, options, enqueuedAt, dueAt, claimedAt } = claim;
  const { expires, ...links } = claim.extras.links ?? {};
  if (links.series && !(await noteMove(engine, shard, links.series, id, to))) throw new Error('It has been cancelled.');
  const [priority, watchers] = await engine.connection.send((client) =>
    client.hmget(shard.base + id, 'priority', 'd.watchers'),
  );
  const keepResult = watchers ? Math.max(links.keepResult ?? 0, TIME_TO_FOLLOW) : links.keepResult;
  const extra = {
    at: Math.min(dueAt, claimedAt),
    expiresIn: expires && Math.max(1, expires - claimedAt),
    keyLimits: keyLimitsJson(limits),
    links: { ...links, keepResult, key: groupedKey(limits.group, key), rawKey: undefined, unique: undefined },
  };
  await engine.run(adopt, to, {
    id,
    name,
    data,
    options,
    priority: priority ?? '0',
    extra,
    copied: ['timestamp', String(enqueuedAt)],
  });
}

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
