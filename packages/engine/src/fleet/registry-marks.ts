import { queueTag } from '@drover/core';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';

const TAGS_PER_READ = 1000;

// A process that depends on many queues asks the registry about one only when its text here has changed. The format's
// number is part of each text, so that a newer format is noticed too.

/** For each queue, a text that changes with its entry in the registry, or undefined if it has none. */
export async function readQueueMarks(engine: Engine, queues: readonly string[]): Promise<(string | undefined)[]> {
  const reads: Promise<(string | null)[]>[] = [];
  for (let at = 0; at < queues.length; at += TAGS_PER_READ) {
    const tags = queues.slice(at, at + TAGS_PER_READ).map((queue) => queueTag(queue));
    reads.push(engine.errands.read('hmget', redisKey(engine.fleet, 'queues'), ...tags));
  }
  const [format, entries] = await Promise.all([readFormat(engine), Promise.all(reads)]);
  return entries.flat().map((entry) => (entry === null ? undefined : `${format} ${entry}`));
}

/** A text that changes when any entry comes, goes or changes. */
export async function readRegistryMark(engine: Engine): Promise<string> {
  const entries = engine.errands.read<string[]>('hvals', redisKey(engine.fleet, 'queues'));
  return (await Promise.all([readFormat(engine), entries])).join(' ');
}

function readFormat(engine: Engine): Promise<string | null> {
  return engine.errands.read('get', redisKey(engine.fleet, 'format'));
}
