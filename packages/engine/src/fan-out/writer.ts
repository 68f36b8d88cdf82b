import { randomUUID } from 'node:crypto';
import { DroverError, notForWorkflows, WRITER_LEASE, type PreparedFanOut, type QueueRef } from '@drover/core';
import { sealTask } from '../encryption/tasks.js';
import type { Engine } from '../engine.js';
import { toStoreArguments, type NewTask } from '../enqueue/new-task.js';
import { childSeed, derivedPlace } from '../hand-offs/child-id.js';
import { SHARED } from '../layout/constants.js';
import type { Shard } from '../layout/shards.js';
import { bytesIn, countThatFit } from '../scripts/call-size.js';
import { script, type Script } from '../scripts/script.js';
import { childId, shardOfChild } from './child-ids.js';
import { placeIn, type FanOutPlace } from './place.js';
import type { StoredHandler } from './tender.js';

const open = script<'open' | 'closed' | 'taken'>('fan-out/open');
const add = script<string>('fan-out/add');
const report = script('fan-out/report');

const MAX_BATCH = 500;
const BYTES_PER_CHILD = 400;
const CHILD_LINKS = JSON.parse(SHARED.CHILD_LINKS) as object;

interface Child {
  id: string;
  task: NewTask;
}

/** Writes fan-outs and their children. With `replicas`, a write is acknowledged only once that many have it. */
export class FanOutWriter {
  constructor(
    private readonly engine: Engine,
    private readonly replicas: number,
  ) {}

  async open(fanOut: PreparedFanOut): Promise<{ place: FanOutPlace; isOpen: boolean }> {
    const { queue: ref, task: name, keepResult, onSettled, parent } = fanOut;
    const { cipher, queues, gate } = this.engine;
    const meta = fanOut.meta && cipher.seal(fanOut.meta);
    await gate.admitAfresh();
    // A queue that cannot take `onSettled` is better found now than when the children have run.
    const [queue] = await Promise.all([queues.resolve(ref), onSettled && queues.resolve(onSettled.queue)]);
    const seed = parent ? childSeed(parent, parent.call) : randomUUID();
    const place = placeIn(queue, derivedPlace(queue.name, queue.shards.length, seed).id);
    const [, , options, priority] = toStoreArguments({ name, data: '', meta, priority: fanOut.priority });
    const home = {
      name,
      options,
      priority,
      keepResult,
      lease: WRITER_LEASE,
      parent: parent && { id: parent.id, call: parent.call },
      onSettled: onSettled && JSON.stringify({ ...onSettled, meta } satisfies StoredHandler),
    };
    const openIn = async (shard: Shard) => {
      const { id, family } = place;
      const book = { id, family, suffix: shard.idSuffix, shards: shard.count, noEvents: isQuiet(ref) };
      const answer = await this.write(open, shard, shard === place.home ? { ...book, home } : book);
      if (answer === 'taken') throw new DroverError('CONFLICT', `Another fan-out has nearly the id ${id}. Try again.`);
      return answer === 'open';
    };
    // A book whose fan-out has no head is removed, so the head comes first.
    const isOpen = await openIn(place.home);
    if (isOpen) await Promise.all(queue.shards.filter((shard) => shard !== place.home).map(openIn));
    return { place, isOpen };
  }

  /** Resolves with their ids, or with undefined if the fan-out takes no more. */
  async add(place: FanOutPlace, ref: QueueRef, firstIndex: number, tasks: NewTask[]): Promise<string[] | undefined> {
    const byShard = new Map<Shard, Child[]>();
    const ids = tasks.map((task, offset) => {
      const shard = shardOfChild(place.queue, place.home, firstIndex + offset, task.key);
      const child = { id: childId(place.family, firstIndex + offset, shard), task: sealTask(this.engine.cipher, task) };
      if (byShard.get(shard)?.push(child) === undefined) byShard.set(shard, [child]);
      return child.id;
    });
    const added = await Promise.all([...byShard].map(([shard, children]) => this.addTo(shard, place, ref, children)));
    return added.every(Boolean) ? ids : undefined;
  }

  /** Waits for the replicas to have the head as it is now. */
  async replicate({ id, home }: FanOutPlace): Promise<void> {
    if (this.replicas > 0) await this.write(report, home, { id });
  }

  private async addTo(shard: Shard, { family }: FanOutPlace, ref: QueueRef, children: Child[]): Promise<boolean> {
    while (children.length > 0) {
      const size = countThatFit(children, MAX_BATCH, ({ task }) => bytesIn(task) + BYTES_PER_CHILD);
      const batch = children.splice(0, size);
      const unlessWorkflow = batch.find(({ task }) => task.unlessWorkflow)?.task;
      const call: unknown[] = [
        {
          family,
          ids: batch.map(({ id }) => id).join(''),
          unlessWorkflow: unlessWorkflow?.name,
          keepsResults: batch.some(({ task }) => task.keepResult) || undefined,
          noEvents: isQuiet(ref),
          mayEnter: this.engine.gate.hasSecret || undefined,
        },
      ];
      for (const { task } of batch) call.push(...toChildArguments(task));
      this.engine.gate.refuseIfShut();
      const answer = await this.write(add, shard, call);
      if (answer === SHARED.NEEDS_SECRET) throw this.engine.gate.onRefused();
      if (answer === SHARED.IS_WORKFLOW) throw notForWorkflows(unlessWorkflow as NewTask);
      if (answer === 'closed') return false;
    }
    return true;
  }

  private async write<Reply>(lua: Script<Reply>, shard: Shard, args: object): Promise<Reply> {
    const { engine, replicas } = this;
    if (replicas === 0) return engine.run(lua, shard, args);
    const patience = Math.ceil(Math.min(2000, engine.connection.timeout / 2));
    const [reply, copies] = await engine.connection.send((client) =>
      lua.runAndWait(client, shard, args, replicas, patience),
    );
    if (copies >= replicas) return reply;
    throw new DroverError('OUTCOME_UNKNOWN', `A write reached the primary but only ${copies} of ${replicas} replicas.`);
  }
}

const isQuiet = (ref: QueueRef) => (typeof ref !== 'string' && ref.bullmqEvents === false) || undefined;

function toChildArguments(task: NewTask): unknown[] {
  const stored = toStoreArguments(task.unlessWorkflow ? { ...task, unlessWorkflow: undefined } : task);
  const extra: { links?: object } | false = stored[4];
  if (extra && !task.keepResult) extra.links = { ...extra.links, ...CHILD_LINKS };
  return stored;
}
