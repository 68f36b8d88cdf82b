import { Readable } from 'node:stream';
import { decode, deferred, DroverError, fromErrorRecord, toErrorRecord, type Deferred } from '@drover/core';
import { pack, PART_SIZE, type PeerMessage } from './protocol.js';

export type Answer = (method: string, args: unknown[], signal: () => AbortSignal) => unknown;

/** A list, or the number of a loan of its parts. */
export type Shared<Item> = Item[] | number;

/** One end of a channel, through which each side calls the other and reads the other's streams. */
export class Peer {
  private lastNumber = 0;
  private closed: Error | undefined;
  private readonly asked = new Map<number, Deferred<unknown>>();
  private readonly answering = new Map<number, AbortController>();
  private readonly lent = new Map<number, AsyncIterator<unknown>>();

  constructor(
    private readonly send: (message: PeerMessage) => void,
    private readonly answer: Answer,
  ) {}

  /** `signal` is passed on: the call ends however the other side ends it. */
  async call(method: string, args: unknown[], signal?: AbortSignal): Promise<unknown> {
    if (this.closed) throw this.closed;
    const call = ++this.lastNumber;
    this.send({ type: 'call', call, method, args: pack(args, `The arguments of ${method}`) });
    const reply = deferred<unknown>();
    this.asked.set(call, reply);
    const cancel = () => this.send({ type: 'cancel', call });
    if (signal?.aborted) cancel();
    signal?.addEventListener('abort', cancel);
    try {
      return await reply.promise;
    } finally {
      this.asked.delete(call);
      signal?.removeEventListener('abort', cancel);
    }
  }

  /** Returns the number by which the other side can `borrow` the items, one at a time. */
  lend(items: AsyncIterable<unknown>): number {
    this.lent.set(++this.lastNumber, items[Symbol.asyncIterator]());
    return this.lastNumber;
  }

  reclaim(loan: number): void {
    this.lent
      .get(loan)
      ?.return?.()
      .catch(() => {});
    this.lent.delete(loan);
  }

  async *borrow<Item>(loan: number): AsyncGenerator<Item> {
    try {
      for (;;) {
        const next = (await this.call('next', [loan])) as IteratorResult<Item>;
        if (next.done) return;
        yield next.value;
      }
    } finally {
      this.giveBack(loan);
    }
  }

  giveBack(loan: number): void {
    this.call('reclaim', [loan]).catch(() => {});
  }

  /** For a list that may be too large for one message. The other side must `collect` it. */
  share<Item>(items: Item[], sizeOf: (item: Item) => number): Shared<Item> {
    const parts: Item[][] = [];
    let size = Infinity;
    for (const item of items) {
      if (size >= PART_SIZE) {
        parts.push([]);
        size = 0;
      }
      parts.at(-1)?.push(item);
      size += sizeOf(item);
    }
    return parts.length > 1 ? this.lend(Readable.from(parts)) : items;
  }

  async collect<Item>(shared: Shared<Item>): Promise<Item[]> {
    if (typeof shared !== 'number') return shared;
    const parts: Item[][] = [];
    for await (const part of this.borrow<Item[]>(shared)) parts.push(part);
    return parts.flat();
  }

  receive(message: PeerMessage): void {
    switch (message.type) {
      case 'call':
        return void this.reply(message.call, message.method, message.args);
      case 'cancel':
        return this.answering.get(message.call)?.abort();
      case 'reply': {
        const { call, value = '', error } = message;
        if (!error) return this.asked.get(call)?.resolve(decode(value));
        return this.asked.get(call)?.reject(fromErrorRecord(error));
      }
    }
  }

  close(error: Error): void {
    this.closed = error;
    for (const reply of this.asked.values()) reply.reject(error);
    for (const controller of this.answering.values()) controller.abort();
    for (const loan of this.lent.keys()) this.reclaim(loan);
  }

  private async reply(call: number, method: string, packed: string): Promise<void> {
    const controller = new AbortController();
    this.answering.set(call, controller);
    try {
      const value = await this.perform(method, decode(packed) as unknown[], controller);
      this.send({ type: 'reply', call, value: pack(value, `The result of ${method}`) });
    } catch (error) {
      this.send({ type: 'reply', call, error: toErrorRecord(error) });
    } finally {
      this.answering.delete(call);
    }
  }

  private perform(method: string, args: unknown[], controller: AbortController): unknown {
    if (method === 'reclaim') return this.reclaim(args[0] as number);
    if (method !== 'next') return this.answer(method, args, () => controller.signal);
    const items = this.lent.get(args[0] as number);
    // Ending quietly would pass off a part as the whole.
    if (!items) throw new DroverError('STOPPED', 'The stream was closed before it was read to its end.');
    return items.next();
  }
}
