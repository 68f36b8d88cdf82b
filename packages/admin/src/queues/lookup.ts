import { checkIdentifier, found } from '@drover/core';
import type { Engine, StoredQueue } from '@drover/engine';

/** From Redis, not from the engine's memory, which outlasts a delete by another process. */
export async function findQueue(engine: Engine, name: string): Promise<StoredQueue | undefined> {
  checkIdentifier(name, 'The queue name');
  return (await engine.queues.list()).find((queue) => queue.name === name);
}

export async function requireQueue(engine: Engine, name: string): Promise<StoredQueue> {
  return found(await findQueue(engine, name), `queue "${name}" in the namespace "${engine.namespace}"`);
}

/** The one with that name or, without a name, all. */
export async function selectQueues(engine: Engine, name: string | undefined): Promise<StoredQueue[]> {
  return name === undefined ? engine.queues.list() : [await requireQueue(engine, name)];
}
