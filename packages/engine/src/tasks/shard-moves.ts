import { derivedId, type KeyLimits } from '@drover/core';
import type { Claim } from '../claim/claim.js';
import type { Engine } from '../engine.js';
import { groupedKey, keyLimitsJson } from '../enqueue/new-task.js';
import { KEY_NAMES } from '../layout/keys.js';
import type { Shard, TaskAddress } from '../layout/shards.js';
import { noteMove } from '../schedules/moved.js';
import { script } from '../scripts/script.js';

// A task that reaches a sharded queue without its key may land in another shard than its key's. The worker that keys it
// copies it there under the same id, carries a workflow's inbox over, and then deletes the original with the
// outcome `moved`.

const moveToShard = script('tasks/move-to-shard');
const closeInbox = script<string[]>('tasks/close-inbox');
const takeOverInbox = script<number | false>('tasks/take-over-inbox');
/** For those who await a result to follow its task, which may end before they have. */
const TIME_TO_FOLLOW = 60_000;

export async function copyToShard(
  engine: Engine,
  claim: Claim,
  to: Shard,
  key: string,
  limits: KeyLimits,
): Promise<void> {
  const { shard, jobId: id, name, data, optionsText: options, enqueuedAt, dueAt, claimedAt } = claim;
  const { expires, ...links } = claim.extras.links ?? {};
  if (links.series && !(await noteMove(engine, shard, links.series, id, to))) throw new Error('It has been cancelled.');
  const [priority, watchers, feed, history, edits] = await engine.connection.send((client) =>
    client.hmget(shard.base + id, 'priority', 'd.watchers', 'd.feed', 'd.history', 'd.edits'),
  );
  const logs = edits
    ? await engine.connection.send((client) => client.lrange(shard.base + id + KEY_NAMES.logs, '0', '-1'))
    : [];
  const keepResult = watchers || feed ? Math.max(links.keepResult ?? 0, TIME_TO_FOLLOW) : links.keepResult;
  const extra = {
    at: Math.min(dueAt, claimedAt),
    expiresIn: expires && Math.max(1, expires - claimedAt),
    keyLimits: keyLimitsJson(limits),
    links: {
      ...links,
      keepResult,
      standIn: watchers ? undefined : links.standIn,
      key: groupedKey(limits.group, key),
      rawKey: undefined,
      unique: undefined,
    },
  };
  await engine.run(moveToShard, to, {
    id,
    // An edit may send a task back to a shard that remembers it.
    move: edits ? derivedId(to.idSuffix, id + edits) : id,
    logs,
    name,
    data,
    options,
    priority: priority ?? '0',
    extra,
    copied: [
      'timestamp',
      String(enqueuedAt),
      ...(history ? ['d.history', history] : []),
      ...(edits ? ['d.edits', edits] : []),
    ],
  });
}

/** Closes the inbox of a run that has been copied, and gives the copy its messages in order. Several may do so at once. */
export async function carryInbox(engine: Engine, { shard, jobId: id }: TaskAddress, to: Shard): Promise<void> {
  for (let after: number | false = 0; after !== false;) {
    const page: string[] = await engine.run(closeInbox, shard, { id, to: to.index, after });
    if (page.length === 0) return;
    const messages = page.map((text) => [text, (JSON.parse(text) as { key?: string }).key ?? false]);
    after = await engine.run(takeOverInbox, to, { id, after, messages });
  }
}
