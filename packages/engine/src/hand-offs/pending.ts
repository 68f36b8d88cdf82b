import type { Engine } from '../engine.js';

/** Whether any queue holds something for another, such as a call or a child's end, that has yet to be relayed. */
export async function hasUnrelayedEntries(engine: Engine): Promise<boolean> {
  const shards = (await engine.queues.list()).flatMap((queue) => queue.shards);
  const found = await Promise.all(
    shards.map(({ own }) => engine.connection.send((client) => client.exists(`${own}outbox`))),
  );
  return found.includes(1);
}
