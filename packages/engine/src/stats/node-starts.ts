import { queueTag, VERSION } from '@drover/core';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import { pairs, script } from '../scripts/script.js';
import type { StatsRange } from './range.js';

interface StoredStart {
  id: string;
  name: string;
  version: string;
  /** Of the queues that it served. A node with very many has none, and counts for all. */
  tags?: string[];
}

const noteStart = script('stats/note-start');
const MOST_TAGS = 50;

/** It is safe to repeat. */
export async function noteNodeStart(engine: Engine, name: string, queues: string[], uptime: number): Promise<void> {
  const tags = queues.length > MOST_TAGS ? undefined : queues.map((queue) => queueTag(queue));
  const start: StoredStart = { id: engine.id, name, version: VERSION, tags };
  await engine.errands.run(noteStart, engine.fleet, { start: JSON.stringify(start), uptime });
}

export async function readNodeStarts(engine: Engine, { from, to }: StatsRange, queue: string | undefined) {
  const key = redisKey(engine.fleet, 'nodeStarts');
  const flat = await engine.connection.send((client) =>
    client.zrange(key, `${from}`, `(${to}`, 'BYSCORE', 'WITHSCORES'),
  );
  return pairs<string>(flat).flatMap(([json, at]) => {
    const { id, name, version, tags } = JSON.parse(json) as StoredStart;
    const isOfOthers = queue !== undefined && tags && !tags.includes(queueTag(queue));
    return isOfOthers ? [] : { at: new Date(Number(at)), id, name, version };
  });
}
