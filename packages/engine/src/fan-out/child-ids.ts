// A child's id says whose it is and which, so that Redis needs no read to count its end:
//
//     iiiiiikk-kkkk-8kkk-bkkk-fKSSQQQQQQQQ
//
// `i` is its index, and `k` is copied from the same places in its fan-out's id. `b` and `f` are fixed, which spares nearly
// every other task the look for a fan-out. lua/book.lua reads the same places.

import { parseId, shardOf } from '@drover/core';
import { SHARED } from '../layout/constants.js';
import type { Shard, StoredQueue } from '../layout/shards.js';

const INDEX_DIGITS = 6;
/** Until each shard has this many, children are dealt out one by one. Then a page at a time, which costs Redis less. */
const DEALT_SINGLY = 4 * SHARED.CHILDREN_PER_PAGE;

/** What the ids of a fan-out's children share. It names the fan-out's book in each shard. */
export function familyOf(fanOutId: string): string {
  return `${fanOutId.slice(INDEX_DIGITS, 19)}b${fanOutId.slice(20, 24)}f`;
}

export function childId(family: string, index: number, shard: Shard): string {
  return index.toString(16).padStart(INDEX_DIGITS, '0') + family + shard.idSuffix;
}

export function indexOfChild(id: string): number {
  return Number.parseInt(id.slice(0, INDEX_DIGITS), 16);
}

export function isChildOfFanOut(id: string, fanOutId: string): boolean {
  const family = familyOf(fanOutId);
  const isSibling = fanOutId.startsWith(family, INDEX_DIGITS);
  return !isSibling && id.startsWith(family, INDEX_DIGITS) && parseId(id)?.queueTag === parseId(fanOutId)?.queueTag;
}

/** Always the same shard, so that one which is sent again meets its first copy. */
export function shardOfChild({ shards }: StoredQueue, home: Shard, index: number, key: string | undefined): Shard {
  const turn = index < DEALT_SINGLY * shards.length ? index : Math.floor(index / SHARED.CHILDREN_PER_PAGE);
  return shards[key === undefined ? (home.index + turn) % shards.length : shardOf(key, shards.length)] as Shard;
}
