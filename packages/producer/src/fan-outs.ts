import { randomUUID } from 'node:crypto';
import { DroverError, messagingSpan, toErrorRecord, tracing, WRITER_LEASE } from '@drover/core';
import type { ClosedFanOut, DequeueOutcome, FanOutSink, PreparedFanOut, PreparedTask, TaskInfo } from '@drover/core';
import { FanOutWriter, locateFanOut, readBooks, readChildren } from '@drover/engine';
import type { Engine, FanOutPlace, HandOffRelay, NewTask } from '@drover/engine';

type Books = Awaited<ReturnType<typeof readBooks>>;

/** A producer's fan-outs in Redis. */
export class FanOuts implements FanOutSink {
  private readonly writer: FanOutWriter;
  /** Those that this producer is writing, and that no run would take up again. By id, when each was last heard of. */
  private readonly writing = new Map<string, number>();
  private isClosed = false;

  constructor(
    private readonly engine: Engine,
    private readonly handOffs: HandOffRelay,
    replicas: number,
    private readonly onAdded: (chunk: PreparedTask[]) => void,
  ) {
    this.writer = new FanOutWriter(engine, replicas);
  }

  async openFanOut(fanOut: PreparedFanOut): Promise<{ id: string; isOpen: boolean }> {
    const { place, isOpen } = await this.writer.open(fanOut);
    // A writer in a pool's process can die without a word.
    for (const [id, at] of this.writing) if (Date.now() - at > WRITER_LEASE) this.writing.delete(id);
    if (!fanOut.parent) this.writing.set(place.id, Date.now());
    this.engine.logger.info({ id: place.id, task: fanOut.task, queue: place.queue.name }, 'fan-out opened');
    return { id: place.id, isOpen };
  }

  async addChildren(id: string, firstIndex: number, chunk: PreparedTask[]): Promise<string[] | undefined> {
    const place = await this.placeForWriter(id);
    const [{ queue, task }] = chunk as [PreparedTask];
    const tasks: NewTask[] = chunk.map((prepared) => prepared.task);
    const tracer = tracing();
    const add = () => this.writer.add(place, queue, firstIndex, tasks);
    const ids = await (tracer?.span(messagingSpan('send', place.queue.name, task.name), () => {
      const trace = tracer.carrier();
      for (const each of tasks) each.trace = trace;
      return add();
    }) ?? add());
    if (ids) this.onAdded(chunk);
    return ids;
  }

  async renewFanOut(id: string): Promise<boolean> {
    const { orders } = await this.handOffs.tender.renew(await this.placeForWriter(id), WRITER_LEASE);
    if (this.writing.has(id)) this.writing.set(id, Date.now());
    return !orders.isClosed && !orders.isRemoved;
  }

  async closeFanOut(...[id, end]: Parameters<FanOutSink['closeFanOut']>): Promise<ClosedFanOut> {
    const place = await this.placeForWriter(id);
    this.writing.delete(id);
    // One round closes every book.
    const { written, outcome } = await this.handOffs.tender.tend(place, place.queue.shards, () => false, end);
    if (outcome === 'whole') await this.writer.replicate(place);
    this.engine.logger.info({ id, queue: place.queue.name, written, outcome }, 'fan-out written');
    return { written, outcome };
  }

  async readChildren(...[id, query]: Parameters<FanOutSink['readChildren']>): ReturnType<FanOutSink['readChildren']> {
    const place = await locateFanOut(this.engine, id);
    if (!place) return undefined;
    const [page, [task, counts]] = await Promise.all([
      readChildren(this.engine, place, query),
      this.engine.connection.send((client) => client.hmget(place.home.base + id, 'name', 'd.fanOut')),
    ]);
    if (!task) return undefined;
    return counts ? page && { task, page } : { task };
  }

  /** Brings a fan-out's description up to date: its stored progress is up to half a second old. */
  async describe(info: TaskInfo, readAgain: () => Promise<TaskInfo | undefined>): Promise<TaskInfo | undefined> {
    let [latest, books]: [TaskInfo | undefined, Books] = [info, await this.booksOf(info.id)];
    if (await this.tend(info.id, books)) [latest, books] = await Promise.all([readAgain(), this.booksOf(info.id)]);
    return latest && books ? { ...latest, progress: books.counts, fanOut: { writing: books.isWriting } } : latest;
  }

  /** Workers tend fan-outs. Where none does, whoever asks about one must. */
  async tendIfNeglected(id: string): Promise<void> {
    await this.tend(id, await this.booksOf(id));
  }

  /** Cancels the children that have not ended. `outcome` is what became of the fan-out's own task. */
  async cancel(id: string, outcome: DequeueOutcome): Promise<DequeueOutcome> {
    const place = await locateFanOut(this.engine, id);
    if (!place) return outcome;
    const plan = await this.handOffs.tender.tend(place, place.queue.shards, undefined, { cancel: randomUUID() });
    return outcome === 'cancelling' && plan.state === 'cancelled' ? 'cancelled' : outcome;
  }

  /** Fails those that are still being written, which spares them the wait for their leases. */
  async close(): Promise<void> {
    const error = toErrorRecord(stopped());
    const failing = this.engine.connection.isReady ? [...this.writing.keys()] : [];
    const failed = Promise.allSettled(failing.map((id) => this.closeFanOut(id, { error })));
    this.isClosed = true;
    await failed;
  }

  private async booksOf(id: string): Promise<Books> {
    const place = await locateFanOut(this.engine, id);
    return place && readBooks(this.engine, place);
  }

  /** Resolves with whether any book needed it. */
  private async tend(id: string, books: Books): Promise<boolean> {
    const neglected = books?.neglected ?? [];
    await Promise.all(neglected.map((shard) => this.handOffs.fanOuts.visit(shard, id)));
    return neglected.length > 0;
  }

  private async placeForWriter(id: string): Promise<FanOutPlace> {
    if (this.isClosed) throw stopped();
    const place = await locateFanOut(this.engine, id);
    if (!place) throw new DroverError('NOT_FOUND', `The queue of fan-out ${id} has been deleted.`, { id });
    return place;
  }
}

const stopped = () => new DroverError('STOPPED', 'The producer was closed while it wrote the fan-out.');
