import { ConnectionLost, primariesOf } from '@drover/redis';
import type { Redis } from 'ioredis';
import type { Engine } from '../engine.js';
import { KEY_NAMES } from '../layout/keys.js';
import { publicId, type Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

export type SealedKind =
  | 'task'
  | 'finished-task'
  | 'log'
  | 'schedule'
  | 'outcome'
  | 'output'
  | 'hand-off'
  | 'fan-out'
  | 'blob'
  | 'singleton'
  | 'node'
  | 'other';

/** The stored values of one secret, kind and queue. */
export interface SealedCount {
  fingerprint: string;
  kind: SealedKind;
  queue?: string;
  count: number;
  /** The id of one such task or schedule. */
  example?: string;
}

interface Step {
  done: number;
  cursor: string;
  found: { at: number; isFinished: boolean; counts: Record<string, number> }[];
}

const findSealed = script<Step>('admin/find-sealed');
const KEYS_PER_SCAN = 500;

/** By how the name of a shard's own key begins. */
const OWN_KINDS: [start: string, kind: SealedKind][] = [
  [KEY_NAMES.schedule, 'schedule'],
  [KEY_NAMES.handOffItems, 'hand-off'],
  [KEY_NAMES.feed, 'output'],
  [KEY_NAMES.output, 'output'],
  [KEY_NAMES.keptOutcome, 'outcome'],
  [KEY_NAMES.outcomePage, 'outcome'],
  [KEY_NAMES.resultBox, 'outcome'],
  ['fan-out', 'fan-out'],
];

/** By what follows the namespace, in a key that belongs to no queue. */
const OTHER_KINDS = new Map<string | undefined, SealedKind>([
  ['blobs', 'blob'],
  ['singleton', 'singleton'],
  ['fleet', 'node'],
]);

/** Reads every key of the namespace and its adopted queues, in bounded steps within Redis. It needs no secret. */
export async function countSealed(engine: Engine): Promise<SealedCount[]> {
  const shards = (await engine.queues.list()).flatMap((queue) => queue.shards);
  const census = new Census(engine, shards);
  const servers = await engine.connection.send(async (client) => primariesOf(client).map(addressOf));
  await Promise.all(servers.map((address) => census.scan(address)));
  return [...census.counts.values()];
}

class Census {
  readonly counts = new Map<string, SealedCount>();
  private readonly byPrefix = new Map<string, Shard>();

  constructor(
    private readonly engine: Engine,
    private readonly shards: Shard[],
  ) {
    for (const shard of shards) this.byPrefix.set(shard.base, shard).set(shard.own, shard);
  }

  async scan(address: string): Promise<void> {
    const { connection, namespace } = this.engine;
    const pattern = this.shards.some(({ isAdopted }) => isAdopted) ? '*' : `${namespace}:*`;
    let cursor = '0';
    do {
      const [next, keys] = await connection.send(async (client) => {
        const server = client.isCluster ? primariesOf(client).find((one) => addressOf(one) === address) : client;
        // A cursor means nothing to another server, and a count with a gap must not pass for a whole one.
        if (!server) throw new ConnectionLost(`${address} is no longer a primary`);
        return server.scan(cursor, 'MATCH', pattern, 'COUNT', KEYS_PER_SCAN);
      });
      for (const [prefix, group] of this.groupBySlot(keys)) await this.search(prefix, group);
      cursor = next;
    } while (cursor !== '0');
  }

  private groupBySlot(keys: string[]): Map<string, string[]> {
    const { namespace } = this.engine;
    const groups = new Map<string, string[]>();
    for (const key of keys) {
      // A blob's record names the secret of its content.
      if (key.startsWith(`${namespace}:blob:`)) continue;
      const prefix = this.prefixOf(key) ?? (key.startsWith(`${namespace}:`) && (/^.*?\}:/.exec(key)?.[0] ?? key));
      if (prefix && !groups.get(prefix)?.push(key)) groups.set(prefix, [key]);
    }
    return groups;
  }

  /** Of the shard that the key belongs to. */
  private prefixOf(key: string): string | undefined {
    for (let end = key.indexOf(':'); end >= 0; end = key.indexOf(':', end + 1)) {
      if (this.byPrefix.has(key.slice(0, end + 1))) return key.slice(0, end + 1);
    }
    return undefined;
  }

  private async search(prefix: string, keys: string[]): Promise<void> {
    for (let cursor = '0'; keys.length > 0;) {
      const step = await this.engine.run(findSealed, { base: prefix, own: prefix }, { keys, cursor });
      for (const { at, isFinished, counts } of step.found) {
        const place = this.placeOf(prefix, (keys[at] as string).slice(prefix.length), isFinished);
        for (const [fingerprint, count] of Object.entries(counts)) this.add({ fingerprint, ...place, count });
      }
      keys.splice(0, step.done);
      cursor = step.cursor;
    }
  }

  private placeOf(prefix: string, name: string, isFinished: boolean): Pick<SealedCount, 'kind' | 'queue' | 'example'> {
    const shard = this.byPrefix.get(prefix);
    if (!shard) return { kind: OTHER_KINDS.get(prefix.split(':')[1]) ?? 'other' };
    const { queue } = shard;
    if (prefix === shard.own) {
      const [start = '', kind = 'other'] = OWN_KINDS.find(([each]) => name.startsWith(each)) ?? [];
      return kind === 'schedule' ? { kind, queue, example: name.slice(start.length) } : { kind, queue };
    }
    const isLog = name.endsWith(KEY_NAMES.logs);
    const example = publicId({ shard, jobId: isLog ? name.slice(0, -KEY_NAMES.logs.length) : name });
    return { kind: isLog ? 'log' : isFinished ? 'finished-task' : 'task', queue, example };
  }

  private add(found: SealedCount): void {
    const name = `${found.fingerprint} ${found.kind} ${found.queue}`;
    const counted = this.counts.get(name);
    if (counted) counted.count += found.count;
    else this.counts.set(name, found);
  }
}

function addressOf({ options }: Redis): string {
  return `${options.host}:${options.port}`;
}
