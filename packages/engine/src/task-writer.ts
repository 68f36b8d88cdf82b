import { nextTick, nextTurn } from '@drover/core';
import {
  DroverError,
  hasCode,
  isUnanswered,
  newBatchTag,
  queueName,
  randomId,
  withDetails,
  type QueueRef,
} from '@drover/core';
import type { Engine } from './engine.js';
import type { Shard, StoredQueue } from './layout.js';
import { requiredShard, toStoreArguments, type NewTask } from './new-task.js';
import { script, type Script } from './script.js';
import { Turnstile } from './turnstile.js';

interface Pending {
  task: NewTask;
  deadline: number;
  chain: Chain | undefined;
  resolve: (id: string) => void;
  reject: (error: unknown) => void;
}

/** Ties tasks together so that none is written once an earlier one has failed. */
export interface Chain {
  failed: boolean;
}

export interface TaskWriterOptions {
  /** A task is acknowledged only once this many replicas have it. */
  replicas?: number;
  /** Writes also when Redis is at `maxmemory`. */
  evenIfFull?: boolean;
}

interface AddReply {
  duplicates: (number | string)[];
  fresh?: boolean;
}

const addTasks = script<AddReply>('add');
const addTasksEvenIfFull = script<AddReply>('add', 'allow-oom');
const forgetReceipts = script('forget-receipts');

const MAX_BATCH_TASKS = 500;
const MAX_BATCH_BYTES = 2 * 1024 * 1024;
/** From this size a lone batch goes as two halves, so that Node prepares one while Redis runs the other. */
const SPLIT_FROM = 32;
/** What may wait in memory while Redis is unreachable. */
const MAX_WAITING_BYTES = 128 * 1024 * 1024;
const BYTES_PER_TASK = 1024;

/** Turns the adds of one event-loop turn into one call for each shard. */
export class TaskWriter {
  private buffers = new Map<Shard, Pending[]>();
  /** By shard: `tag, batch` of receipts that are no longer needed. The next batch deletes them. */
  private readonly settled = new Map<Shard, string[]>();
  /** By shard: the last batch, as `[tag, batch]`, which is emptied once that batch has ended. */
  private readonly latest = new Map<Shard, string[]>();
  private readonly inFlight = new Set<Promise<void>>();
  /** By queue: settles when the last task that waits for the queue's registration has been buffered or refused. */
  private readonly registrations = new Map<string, Promise<unknown>>();
  private readonly turnstile = new Turnstile();
  private readonly script: Script<AddReply>;
  private readonly replicas: number;
  private waitingBytes = 0;
  private batches = 0;
  private turn = Math.floor(Math.random() * 256);

  constructor(
    private readonly engine: Engine,
    { replicas = 0, evenIfFull = false }: TaskWriterOptions = {},
  ) {
    this.replicas = replicas;
    this.script = evenIfFull ? addTasksEvenIfFull : addTasks;
  }

  /** Resolves with the task's id, or that of the task which it duplicates. */
  add(ref: QueueRef, task: NewTask, chain?: Chain): Promise<string> {
    return new Promise((resolve, reject) => {
      const { connection, queues } = this.engine;
      if (this.waitingBytes > MAX_WAITING_BYTES && connection.isDown) {
        throw new DroverError(
          'NOT_SENT',
          'Redis is unreachable, and too many tasks are already waiting for it. Nothing was written, so it is safe to try again.',
        );
      }
      const pending = { task, deadline: performance.now() + connection.timeout, chain, resolve, reject };
      const queue = !this.registrations.has(queueName(ref)) && queues.known(ref);
      if (queue) this.buffer(queue, pending);
      else this.bufferOnceRegistered(ref, pending);
    });
  }

  /** Waits for what is pending, and deletes the last receipts. */
  async drain(): Promise<void> {
    await Promise.allSettled(this.registrations.values());
    this.flush();
    await Promise.all(this.inFlight);
    const receipts = this.engine.connection.isReady ? [...this.settled] : [];
    this.settled.clear();
    await Promise.allSettled(
      receipts.map(([shard, settled]) => this.engine.run(forgetReceipts, shard, { settled }, 500)),
    );
  }

  private bufferOnceRegistered(ref: QueueRef, pending: Pending): void {
    this.waitingBytes += sizeOf(pending);
    const name = queueName(ref);
    const registered = this.register(ref, pending.deadline);
    // It must not overtake a task that is still waiting for its answer.
    const registration = Promise.allSettled([registered, this.registrations.get(name)])
      .then(() => registered)
      .then((queue) => this.buffer(queue, pending))
      .catch(pending.reject)
      .finally(() => {
        this.waitingBytes -= sizeOf(pending);
        if (this.registrations.get(name) === registration) this.registrations.delete(name);
      });
    this.registrations.set(name, registration);
  }

  private async register(ref: QueueRef, deadline: number): Promise<StoredQueue> {
    const { queues, connection } = this.engine;
    for (let timeout = connection.timeout; ; timeout = deadline - performance.now()) {
      try {
        return await queues.resolve(ref, timeout);
      } catch (error) {
        if (!isUnanswered(error)) throw error;
        // A request that an earlier caller began gives up before this caller's time is over.
        if (deadline - performance.now() < 50 || connection.isClosed) throw connection.unanswered(false);
      }
    }
  }

  private buffer(queue: StoredQueue, pending: Pending): void {
    const shard =
      requiredShard(queue, pending.task) ?? queue.shards[this.turn % queue.shards.length] ?? queue.shards[0];
    // With a call in flight there is time to gather more. Without one, Redis is waiting for us.
    if (this.buffers.size === 0 && this.inFlight.size > 0) nextTurn(() => this.flush());
    else if (this.buffers.size === 0) nextTick(() => this.flush());
    const buffered = this.buffers.get(shard);
    // Unbound tasks share a shard for as long as they share a call.
    if (!buffered) this.buffers.set(shard, [pending]);
    else if (buffered.push(pending) % MAX_BATCH_TASKS === 0) this.turn++;
    this.waitingBytes += sizeOf(pending);
  }

  private flush(): void {
    const { buffers } = this;
    if (buffers.size === 0) return;
    this.buffers = new Map();
    this.turn++;
    for (const [shard, buffered] of buffers) {
      const halve = this.inFlight.size === 0 && buffered.length >= SPLIT_FROM;
      for (const batch of split(
        buffered,
        Math.min(MAX_BATCH_TASKS, halve ? Math.ceil(buffered.length / 2) : Infinity),
      )) {
        const sending = this.send(shard, batch).finally(() => this.inFlight.delete(sending));
        this.inFlight.add(sending);
      }
    }
  }

  private async send(shard: Shard, batch: Pending[]): Promise<void> {
    const tag = newBatchTag();
    const ids = batch.map(({ task }) => task.id ?? randomId(shard.idSuffix, tag));
    try {
      const tasks: unknown[] = [];
      batch.forEach(({ task }, index) => tasks.push(ids[index], ...toStoreArguments(task)));
      const { duplicates, fresh } = await this.write(shard, tag, tasks, batch[0] as Pending);
      await this.turnstile.pass();
      for (let at = 0; at < duplicates.length; at += 2) ids[duplicates[at] as number] = duplicates[at + 1] as string;
      // The queue had no keys: Redis may have lost its registry too, or an operator deleted the queue.
      if (fresh) await this.engine.queues.register(shard.queue, 1000).catch(() => {});
      batch.forEach((pending, index) => pending.resolve(ids[index] as string));
    } catch (error) {
      batch.forEach((pending, index) =>
        pending.reject(hasCode(error, 'OUTCOME_UNKNOWN') ? withId(error, ids[index] as string) : error),
      );
    } finally {
      for (const pending of batch) this.waitingBytes -= sizeOf(pending);
    }
  }

  private async write(shard: Shard, tag: string, tasks: unknown[], { deadline, chain }: Pending): Promise<AddReply> {
    const batch = `${this.engine.id}.${this.batches++}`;
    const after = this.latest.get(shard) ?? [];
    const args = { tasks, tag, batch, after, abandoned: false, settled: this.settled.get(shard) ?? [] };
    const name = [tag, batch];
    this.latest.set(shard, name);
    this.settled.delete(shard);
    let sends = 0;
    const sent = this.engine.connection.send(
      async (client) => {
        sends++;
        args.abandoned = chain?.failed === true;
        if (this.replicas === 0) return this.script.run(client, shard, args);
        const patience = Math.max(1, Math.min(2000, Math.floor((deadline - performance.now()) * 0.8)));
        const [added, copies] = await this.script.runAndWait(client, shard, args, this.replicas, patience);
        if (copies >= this.replicas) return added;
        throw new DroverError(
          'OUTCOME_UNKNOWN',
          `The task reached the primary but only ${copies} of ${this.replicas} replicas, so a failover could lose it.`,
        );
      },
      // A caller that kept the event loop busy has not used up Redis's time.
      Math.max(deadline - performance.now(), this.engine.connection.isReady ? this.engine.connection.timeout / 2 : 0),
      shard,
    );
    if (chain) sent.catch(() => (chain.failed = true));
    const reply = await sent.finally(() => (name.length = 0));
    // After a resend, the first copy may still be on its way, and needs the receipt.
    if (sends === 1) this.settled.set(shard, [...(this.settled.get(shard) ?? []), tag, batch]);
    return reply;
  }
}

function sizeOf({ task }: Pending): number {
  return task.data.length + (task.meta?.length ?? 0) + BYTES_PER_TASK;
}

function withId(error: DroverError, id: string): DroverError {
  const message = `${error.message} To be sure, enqueue it again with { id: '${id}' }, which makes no second task.`;
  return withDetails(new DroverError(error.code, message, { cause: error.cause }), { id });
}

function* split(buffered: Pending[], size: number): Generator<Pending[]> {
  let start = 0;
  let bytes = 0;
  for (let end = 1; end <= buffered.length; end++) {
    bytes += sizeOf(buffered[end - 1] as Pending);
    const isSameChain = buffered[end]?.chain === buffered[start]?.chain;
    if (end < buffered.length && isSameChain && end - start < size && bytes < MAX_BATCH_BYTES) continue;
    yield buffered.slice(start, end);
    [start, bytes] = [end, 0];
  }
}
