import { performance } from 'node:perf_hooks';
import { DroverError, parseId, queueName, queueTag, type QueueRef } from '@drover/core';
import type { Connection } from '@drover/redis';
import { fleetPrefixes, redisKey, type Prefixes } from '../layout/keys.js';
import { layOut, type QueueLocation, type StoredQueue, type TaskAddress } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import type { NamespaceRecord } from './namespace-record.js';

/** `declared` is false for a queue that has only ever been named, and so has the default location. */
type Entry = QueueLocation & { declared: boolean };

interface Known {
  queue: StoredQueue;
  entry: Entry;
  checkedAt: number;
}

const isEmpty = script<boolean>('queues/is-empty');
const RECHECK_AFTER = 10_000;
const FOREIGN_ID = /^([^:#]+)(?:#(\d+))?:(.+)$/s;

/** Maps the tag in a UUID to its queue's name and place. Clients write back what they know if Redis loses it. */
export class QueueRegistry {
  private readonly fleet: Prefixes;
  private readonly byName = new Map<string, Known>();
  private readonly byTag = new Map<string, Known>();
  private readonly registering = new Map<string, Promise<StoredQueue>>();

  constructor(
    private readonly connection: Connection,
    private readonly namespace: string,
    private readonly record: NamespaceRecord,
  ) {
    this.fleet = fleetPrefixes(namespace);
    connection.onReady(() => this.byName.forEach((known) => (known.checkedAt = -Infinity)));
  }

  /** The queue, if it is registered as `ref` says and that was confirmed a moment ago. It does no I/O. */
  known(ref: QueueRef): StoredQueue | undefined {
    const known = this.byName.get(queueName(ref));
    if (!known || performance.now() - known.checkedAt > RECHECK_AFTER) return undefined;
    return typeof ref === 'string' || samePlace(ref, known.entry) ? known.queue : undefined;
  }

  /** The queue as it was last seen, however long ago. */
  lastSeen(name: string): StoredQueue | undefined {
    return this.byName.get(name)?.queue;
  }

  /** Registers the queue if it is new. Rejects with `INCOMPATIBLE` if it exists somewhere else than `ref` says. */
  async resolve(ref: QueueRef, timeout?: number): Promise<StoredQueue> {
    return this.known(ref) ?? this.register(ref, timeout);
  }

  /** Like `resolve`, but always asks Redis. Callers that overlap share one request, and resume in their order. */
  register(ref: QueueRef, timeout?: number): Promise<StoredQueue> {
    // By value, since each task from a pool has its own copy of the definition.
    const key = JSON.stringify(ref);
    let pending = this.registering.get(key);
    if (!pending) {
      pending = this.agreeOnPlace(ref, timeout).finally(() => this.registering.delete(key));
      this.registering.set(key, pending);
    }
    return pending;
  }

  /** A registered queue. It registers nothing. */
  async find(name: string): Promise<StoredQueue | undefined> {
    const queue = await this.findByTag(queueTag(name));
    return queue?.name === name ? queue : undefined;
  }

  async list(): Promise<StoredQueue[]> {
    await this.checkCompatibility();
    const entries = await this.connection.send((client) => client.hvals(redisKey(this.fleet, 'queues')));
    return entries.map((json) => this.remember(JSON.parse(json) as Entry)).sort((a, b) => a.name.localeCompare(b.name));
  }

  /** Removes the entry of a queue whose keys have been deleted. */
  async remove(name: string): Promise<void> {
    await this.connection.send((client) => client.hdel(redisKey(this.fleet, 'queues'), queueTag(name)));
    this.byName.delete(name);
    this.byTag.delete(queueTag(name));
  }

  /** Where the task or series with this id would be: a UUID of ours, or `queue:jobId`. */
  async locate(id: string): Promise<TaskAddress | undefined> {
    const ours = parseId(id);
    const [, name, index = 0, jobId = id] = ours ? [] : (FOREIGN_ID.exec(id) ?? []);
    const queue = ours ? await this.findByTag(ours.queueTag) : name === undefined ? undefined : await this.find(name);
    const shard = queue?.shards[ours?.shard ?? Number(index)];
    return shard && { shard, jobId };
  }

  /** Rejects with `INCOMPATIBLE` if Redis cannot run our scripts, or holds a newer format than this version reads. */
  async checkCompatibility(): Promise<void> {
    await this.record.ask({});
  }

  private async findByTag(tag: string): Promise<StoredQueue | undefined> {
    const known = this.byTag.get(tag);
    if (known && this.known(known.queue.name)) return known.queue;
    const json = await this.record.ask({ tag });
    return json ? this.remember(JSON.parse(json) as Entry) : known?.queue;
  }

  private async agreeOnPlace(ref: QueueRef, timeout: number | undefined): Promise<StoredQueue> {
    const name = queueName(ref);
    const wanted: Entry =
      typeof ref === 'string'
        ? (this.byName.get(name)?.entry ?? { name, shards: 1, declared: false })
        : { name, shards: ref.shards, bullmq: ref.bullmq, declared: true };
    this.layOut(wanted);
    const request = { tag: queueTag(name), entry: JSON.stringify(wanted), writes: true };

    let json = (await this.record.ask(request, timeout)) ?? request.entry;
    let stored = JSON.parse(json) as Entry;
    if (stored.name !== name) {
      throw new DroverError('INCOMPATIBLE', `The queues "${name}" and "${stored.name}" have the same tag. Rename one.`);
    }
    if (wanted.declared && !stored.declared && (samePlace(wanted, stored) || (await this.holdsNothing(stored)))) {
      json = (await this.record.ask({ ...request, replace: json }, timeout)) ?? json;
      stored = JSON.parse(json) as Entry;
    }
    if (typeof ref !== 'string' && !samePlace(wanted, stored)) throw misplaced(wanted, stored);
    return this.remember(stored);
  }

  private async holdsNothing(location: QueueLocation): Promise<boolean> {
    return this.connection.send((client) => isEmpty.run(client, this.layOut(location).shards[0], {}));
  }

  private remember(entry: Entry): StoredQueue {
    const last = this.byName.get(entry.name);
    // The same objects for the same place, since callers keep their batches by shard.
    const queue = last && samePlace(last.entry, entry) ? last.queue : this.layOut(entry);
    const known = { queue, entry, checkedAt: performance.now() };
    this.byName.set(entry.name, known);
    this.byTag.set(queueTag(entry.name), known);
    return queue;
  }

  private layOut({ name, shards, bullmq }: QueueLocation): StoredQueue {
    return layOut(this.namespace, { name, shards, bullmq }, this.connection.client.isCluster);
  }
}

function samePlace(a: QueueLocation, b: QueueLocation): boolean {
  return a.shards === b.shards && a.bullmq?.prefix === b.bullmq?.prefix && a.bullmq?.name === b.bullmq?.name;
}

function misplaced(wanted: QueueLocation, stored: QueueLocation): DroverError {
  const describe = ({ shards, bullmq }: QueueLocation) =>
    bullmq ? `BullMQ's queue ${bullmq.prefix}:${bullmq.name}` : `${shards} shard${shards === 1 ? '' : 's'}`;
  return new DroverError(
    'INCOMPATIBLE',
    `Queue "${wanted.name}" is stored as ${describe(stored)}, but defined here as ${describe(wanted)}, which would strand its tasks. ` +
      'Use the stored definition or a new name, or stop its clients, let it empty and delete it first.',
  );
}
