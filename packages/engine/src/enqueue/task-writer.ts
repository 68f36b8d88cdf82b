import { performance } from 'node:perf_hooks';
import {
  DroverError,
  hasCode,
  isUnanswered,
  newBatchTag,
  nextTick,
  nextTurn,
  queueName,
  randomId,
  withDetails,
  type Chain,
  type QueueRef,
} from '@drover/core';
import { ConnectionLost, isRefused, type RedisClient } from '@drover/redis';
import { sealTask } from '../encryption/tasks.js';
import type { Engine } from '../engine.js';
import type { WriteGate } from '../gate/write-gate.js';
import type { Shard, StoredQueue } from '../layout/shards.js';
import { bytesIn, countThatFit } from '../scripts/call-size.js';
import { ReplyStagger } from '../scripts/reply-stagger.js';
import { pairs, script, type Script } from '../scripts/script.js';
import { conditionsOf, toAddCall, toQuestion, type AddCall, type BatchName } from './add-call.js';
import { Backlog } from './backlog.js';
import type { NewTask } from './new-task.js';
import { refusalIn } from './refusal.js';
import { Router } from './routing.js';
import { SendWindow } from './send-window.js';

interface Pending {
  ref: QueueRef;
  task: NewTask;
  bytes: number;
  deadline: number;
  chain: Chain | undefined;
  resolve: (id: string) => void;
  reject: (error: unknown) => void;
}

/** Of the batches of one turn. Once Redis is too full for one, none behind it is written, so they stop at one place. */
interface Turn {
  full?: DroverError;
}

/** A batch as it is sent. Its deadline and chain are those of its first task. */
interface Call {
  tag: string;
  ids: string[];
  batch: Pending[];
  bytes: number;
  turn: Turn;
}

/** A batch's name, until that batch has ended. */
interface Progress {
  unanswered?: BatchName | undefined;
}

/** What the batches for one shard share. */
interface Line {
  window: SendWindow;
  latest: Progress;
  /** `tag, batch` of receipts that are no longer needed. The next batch deletes them. */
  settled: string[];
}

interface TaskWriterOptions {
  /** A task is acknowledged only once this many replicas have it. */
  replicas?: number;
  /** Writes also when Redis is at `maxmemory`. */
  evenIfFull?: boolean;
  /** Its tasks' data is in Redis already, so it needs no secret, seals nothing and marks no namespace as encrypted. */
  onlyCopies?: boolean;
}

/** A boolean is `isLimited` alone. */
type AddReply = boolean | { duplicates: (number | string)[]; fresh?: boolean; isLimited?: boolean };

/** A text is `NEEDS_SECRET`. */
const addTasks = script<AddReply | string>('enqueue/add');
const addTasksEvenIfFull = script<AddReply | string>('enqueue/add', 'allow-oom');
const forgetReceipts = script('enqueue/forget-receipts');

const MAX_BATCH_TASKS = 500;
/** From this size a lone batch goes as two halves, so that Node prepares one while Redis runs the other. */
const SPLIT_FROM = 32;
/** What a task takes in memory, or in a call, beside its fields. */
const BYTES_PER_TASK = 1024;
/** That of base64. Applied to `BYTES_PER_TASK` too, it covers what frames the task's sealed texts. */
const GROWTH_BY_SEALING = 4 / 3;

/** Turns the adds of one event-loop turn into one call for each shard. */
export class TaskWriter {
  private buffers = new Map<Shard, Pending[]>();
  private readonly lines = new Map<Shard, Line>();
  private readonly inFlight = new Map<Pending[], Promise<void>>();
  /** By queue: settles when the last task that waits for the queue's registration has been buffered or refused. */
  private readonly registrations = new Map<string, Promise<unknown>>();
  private readonly stagger = new ReplyStagger();
  private readonly script: Script<AddReply | string>;
  private readonly replicas: number;
  private readonly gate: WriteGate | undefined;
  private readonly seals: boolean;
  private readonly backlog: Backlog;
  private readonly router = new Router(MAX_BATCH_TASKS);
  private batches = 0;

  constructor(
    private readonly engine: Engine,
    { replicas = 0, evenIfFull = false, onlyCopies = false }: TaskWriterOptions = {},
  ) {
    this.replicas = replicas;
    this.gate = onlyCopies ? undefined : engine.gate;
    this.seals = !onlyCopies && engine.cipher.sealsWith !== undefined;
    this.backlog = new Backlog(engine.connection);
    this.script = evenIfFull ? addTasksEvenIfFull : addTasks;
  }

  /** Resolves with the task's id, or that of the task which it duplicates. Its texts may be plain, or sealed already. */
  add(ref: QueueRef, task: NewTask, chain?: Chain): Promise<string> {
    return new Promise((resolve, reject) => {
      const { connection, queues } = this.engine;
      const plainBytes = bytesIn(task) + BYTES_PER_TASK;
      const bytes = this.seals ? Math.ceil(plainBytes * GROWTH_BY_SEALING) : plainBytes;
      const deadline = performance.now() + connection.timeout;
      const pending = { ref, task, bytes, deadline, chain, resolve, reject };
      this.backlog.add(bytes);
      try {
        const isAdmitted = this.gate?.admitsAtOnce(task.isSealed) !== false;
        const queue = isAdmitted && !this.registrations.has(queueName(ref)) && queues.known(ref);
        if (queue) this.buffer(queue, pending);
        else this.bufferOnceRegistered(pending);
      } catch (error) {
        this.refuse(pending, error);
      }
    });
  }

  /** Waits for what is pending, and deletes the last receipts. */
  async drain(): Promise<void> {
    await Promise.allSettled(this.registrations.values());
    this.flush();
    await Promise.all(this.inFlight.values());
    if (!this.engine.connection.isReady) return;
    const unforgotten = [...this.lines].filter(([, { settled }]) => settled.length > 0);
    await Promise.allSettled(
      unforgotten.map(([shard, { settled }]) =>
        this.engine.run(forgetReceipts, shard, { settled: settled.splice(0) }, 500),
      ),
    );
  }

  private bufferOnceRegistered(pending: Pending): void {
    const name = queueName(pending.ref);
    const registered = this.register(pending);
    // It must not overtake a task that is still waiting for its answer.
    const registration = Promise.allSettled([registered, this.registrations.get(name)])
      .then(() => registered)
      .then((queue) => this.buffer(queue, pending))
      .catch((error: unknown) => this.refuse(pending, error))
      .finally(() => {
        if (this.registrations.get(name) === registration) this.registrations.delete(name);
      });
    this.registrations.set(name, registration);
  }

  private refuse(pending: Pending, error: unknown): void {
    this.backlog.remove(pending.bytes);
    pending.reject(error);
  }

  private async register({ ref, task, deadline }: Pending): Promise<StoredQueue> {
    const { queues, connection } = this.engine;
    for (let timeout = connection.timeout; ; timeout = deadline - performance.now()) {
      try {
        if (this.gate?.admitsAtOnce(task.isSealed) === false) await this.gate.admit(task.isSealed, timeout);
        const queue = await queues.resolve(ref, timeout);
        // A new process hears with the queue's place whether the namespace is encrypted.
        if (this.gate?.admitsAtOnce(task.isSealed) === false) await this.gate.admit(task.isSealed, timeout);
        return queue;
      } catch (error) {
        if (!isUnanswered(error)) throw error;
        // A request that an earlier caller began gives up before this caller's time is over.
        if (deadline - performance.now() < 50 || connection.isClosed) throw connection.unanswered(false);
      }
    }
  }

  private buffer(queue: StoredQueue, pending: Pending): void {
    const shard = this.router.shardFor(queue, pending.ref, pending.task);
    // With a call in flight there is time to gather more. Without one, Redis is waiting for us.
    if (this.buffers.size === 0 && this.inFlight.size > 0) nextTurn(() => this.flush());
    else if (this.buffers.size === 0) nextTick(() => this.flush());
    const buffered = this.buffers.get(shard);
    if (buffered) buffered.push(pending);
    else this.buffers.set(shard, [pending]);
  }

  private flush(): void {
    const { buffers } = this;
    if (buffers.size === 0) return;
    this.buffers = new Map();
    this.router.endBatches();
    for (const [shard, buffered] of buffers) {
      const turn: Turn = {};
      const halve = this.inFlight.size === 0 && buffered.length >= SPLIT_FROM;
      const size = Math.min(MAX_BATCH_TASKS, halve ? Math.ceil(buffered.length / 2) : Infinity);
      for (const batch of buffered.length === 1 ? [buffered] : split(buffered, size)) {
        this.inFlight.set(batch, this.send(shard, batch, turn));
      }
    }
  }

  private async send(shard: Shard, batch: Pending[], turn: Turn): Promise<void> {
    const tag = newBatchTag();
    const ids: string[] = [];
    let bytes = 0;
    for (const pending of batch) {
      // Many in a row are quicker than each as it comes.
      if (this.seals) pending.task = sealTask(this.engine.cipher, pending.task);
      ids.push(pending.task.id ?? randomId(shard.idSuffix, tag));
      bytes += pending.bytes;
    }
    try {
      const reply = await this.write(shard, { tag, ids, batch, bytes, turn });
      this.router.noteLimits(shard.queue, typeof reply === 'boolean' ? reply : reply.isLimited);
      const myTurn = this.inFlight.size > 1 && this.stagger.pass();
      if (myTurn) await myTurn;
      if (typeof reply !== 'boolean') {
        for (const [index, standIn] of pairs<number, string>(reply.duplicates)) ids[index] = standIn;
        // The queue had no keys: Redis may have lost its registry too, or an operator deleted the queue.
        if (reply.fresh) await this.engine.queues.register(shard.queue, 1000).catch(() => {});
      }
      batch.forEach((pending, index) => settle(pending, ids[index] as string));
    } catch (error) {
      batch.forEach((pending, index) =>
        pending.reject(hasCode(error, 'OUTCOME_UNKNOWN') ? withId(error, ids[index] as string) : error),
      );
    } finally {
      this.backlog.remove(bytes);
      this.inFlight.delete(batch);
    }
  }

  private async write(shard: Shard, { tag, ids, batch, bytes, turn }: Call): Promise<AddReply> {
    const { connection } = this.engine;
    const { deadline, chain } = batch[0] as Pending;
    const line = this.lineTo(shard);
    const name: BatchName = [tag, `${this.engine.id}.${this.batches++}`];
    const call = toAddCall(name, ids, batch, line.settled);
    const noEvents = batch.some(({ ref }) => typeof ref !== 'string' && ref.bullmqEvents === false);
    const mayEnter = this.gate?.hasSecret !== false || batch.every(({ task }) => task.isSealed);
    const previous = line.latest;
    const progress: Progress = (line.latest = { unanswered: name });
    line.settled = [];
    let sends = 0;
    const sent = connection.send(
      async (client) => {
        const admission = line.window.enter(call, bytes);
        if (admission) await admission;
        try {
          if (!connection.isReady) throw new ConnectionLost('The connection was lost before its turn');
          sends++;
          if (!mayEnter) this.gate?.refuseIfShut();
          call[0] = conditionsOf(
            previous.unanswered,
            chain?.failed === true || turn.full !== undefined,
            noEvents,
            mayEnter,
          );
          return await this.runAdd(client, shard, call, deadline);
        } catch (error) {
          if (sends === 1 || !hasCode(error, 'TOO_LARGE', 'NO_SECRET')) throw error;
          // An earlier try may have been written, and its receipt would say so.
          return await this.runAdd(client, shard, toQuestion(name), deadline).catch((no: unknown) => {
            throw isRefused(no) ? error : no;
          });
        } finally {
          line.window.leave(bytes);
        }
      },
      // A caller that kept the event loop busy has not used up Redis's time.
      Math.max(deadline - performance.now(), connection.isReady ? connection.timeout / 2 : 0),
      shard,
    );
    let reply;
    try {
      reply = await sent;
    } catch (error) {
      if (chain) chain.failed = true;
      line.window.withdraw(call);
      if (hasCode(error, 'REDIS_FULL')) turn.full = error;
      if (call[0].abandoned && turn.full && hasCode(error, 'REDIS_ERROR')) throw turn.full;
      throw sends === 0 && isUnanswered(error) ? connection.unanswered(false) : error;
    } finally {
      progress.unanswered = undefined;
    }
    // After a resend, the first copy may still be on its way, and needs the receipt.
    if (sends === 1) line.settled.push(tag, name[1]);
    return reply;
  }

  private lineTo(shard: Shard): Line {
    let line = this.lines.get(shard);
    if (!line) this.lines.set(shard, (line = { window: new SendWindow(), latest: {}, settled: [] }));
    return line;
  }

  private async runAdd(client: RedisClient, shard: Shard, call: AddCall, deadline: number): Promise<AddReply> {
    const reply = await (this.replicas === 0
      ? this.script.run(client, shard, call)
      : this.addWithReplicas(client, shard, call, deadline));
    if (typeof reply === 'string') throw this.engine.gate.onRefused();
    return reply;
  }

  private async addWithReplicas(client: RedisClient, shard: Shard, call: AddCall, deadline: number) {
    const left = Math.max(deadline - performance.now(), this.engine.connection.timeout / 2);
    const patience = Math.max(1, Math.min(2000, Math.floor(left * 0.8)));
    const [added, copies] = await this.script.runAndWait(client, shard, call, this.replicas, patience);
    if (copies >= this.replicas) return added;
    throw new DroverError(
      'OUTCOME_UNKNOWN',
      `The task reached the primary but only ${copies} of ${this.replicas} replicas, so a failover could lose it.`,
    );
  }
}

function settle({ ref, task, resolve, reject }: Pending, answer: string): void {
  const refusal = refusalIn(answer, ref, task);
  if (refusal) reject(refusal);
  else resolve(answer);
}

function withId(error: DroverError, id: string): DroverError {
  const message = `${error.message} To be sure, enqueue it again with { id: '${id}' }, which makes no second task.`;
  return withDetails(new DroverError(error.code, message, { cause: error.cause }), { id });
}

/** Into batches of at most `size` that fit in a call. The tasks of a batch are of one chain. */
function* split(buffered: Pending[], size: number): Generator<Pending[]> {
  for (let start = 0; start < buffered.length;) {
    const batch = buffered.slice(start, start + size);
    batch.length = countThatFit(batch, size, ({ bytes, chain }) => (chain === batch[0]?.chain ? bytes : Infinity));
    start += batch.length;
    yield batch;
  }
}
