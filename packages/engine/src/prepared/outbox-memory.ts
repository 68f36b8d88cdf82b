import { randomBytes } from 'node:crypto';
import { isPinnedId, parseId } from '@drover/core';
import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { shardsFor } from './places.js';

const forget = script<number>('prepared/forget');
const remembered = script<[cursor: string, ids: string[], mark: number]>('prepared/remembered');
const IDS_PER_CALL = 2000;

/** What a relay knew before it read some rows. See lua/fence.lua. */
export interface Reading {
  /** The arguments by which lua/add.lua knows the relay. */
  termsFor(shard: Shard): { outbox: string; relay: string; mark: number };
  /** For the next reading. */
  noteMark(shard: Shard, mark: number): void;
}

/** One relay's view of the ids that Redis remembers for its outbox. */
export class OutboxMemory {
  private readonly names: { outbox: string; relay: string };
  /** By the shard's own prefix, the last mark that was heard of. */
  private readonly marks = new Map<string, number>();

  constructor(
    private readonly engine: Engine,
    outbox: string,
  ) {
    this.names = { outbox, relay: randomBytes(6).toString('hex') };
  }

  beginReading(): Reading {
    const marks = new Map(this.marks);
    return {
      termsFor: (shard) => ({ ...this.names, mark: marks.get(shard.own) ?? 0 }),
      noteMark: (shard, mark) => this.marks.set(shard.own, mark),
    };
  }

  async list(): Promise<string[]> {
    const shards = (await this.engine.queues.list()).flatMap((queue) => queue.shards);
    return [...new Set((await Promise.all(shards.map((shard) => this.listIn(shard)))).flat())];
  }

  async forget(ids: readonly string[]): Promise<void> {
    // Ids that end alike, and are pinned alike, are in the same shards.
    const groups = new Map<string, string[]>();
    for (const id of ids) {
      const key = id.slice(25) + isPinnedId(id);
      if (!groups.get(key)?.push(id)) groups.set(key, [id]);
    }
    await Promise.all(
      Array.from(groups.values(), async (group) => {
        const [first = ''] = group;
        const shards = parseId(first) ? await shardsFor(this.engine, first) : [];
        await Promise.all(shards.map((shard) => this.forgetIn(shard, group)));
      }),
    );
  }

  private async listIn(shard: Shard): Promise<string[]> {
    const pages: string[][] = [];
    for (let cursor = '0'; pages.length === 0 || cursor !== '0';) {
      const [next, ids, mark] = await this.engine.run(remembered, shard, { ...this.names, cursor });
      this.marks.set(shard.own, mark);
      pages.push(ids);
      cursor = next;
    }
    return pages.flat();
  }

  private async forgetIn(shard: Shard, all: string[]): Promise<void> {
    for (let start = 0; start < all.length; start += IDS_PER_CALL) {
      const ids = all.slice(start, start + IDS_PER_CALL);
      this.marks.set(shard.own, await this.engine.run(forget, shard, { ...this.names, ids }));
    }
  }
}
