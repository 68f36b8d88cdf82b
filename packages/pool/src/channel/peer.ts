import { decode, deferred, fromErrorRecord, toErrorRecord, type Deferred } from '@drover/core';
import { pack, PART_SIZE, type PeerMessage } from './protocol.js';

export type Answer = (method: string, args: unknown[], signal: () => AbortSignal) => unknown;

/** A list, or the number by which to ask for its parts. */
export type Shared<Item> = Item[] | number;

/** One end of a channel, through which each side calls the other. */
export class Peer {
  private lastNumber = 0;
  private closed: Error | undefined;
  private readonly asked = new Map<number, Deferred<unknown>>();
  private readonly answering = new Map<number, AbortController>();
  private readonly shared = new Map<number, unknown[][]>();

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
    if (parts.length <= 1) return items;
    this.shared.set(++this.lastNumber, parts);
    return this.lastNumber;
  }

  async collect<Item>(shared: Shared<Item>): Promise<Item[]> {
    if (typeof shared !== 'number') return shared;
    const parts: Item[][] = [];
    for (let part; (part = await this.call('takePart', [shared]));) parts.push(part as Item[]);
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
    this.shared.clear();
  }

  private async reply(call: number, method: string, packed: string): Promise<void> {
    const controller = new AbortController();
    this.answering.set(call, controller);
    try {
      const args = decode(packed) as unknown[];
      const value =
        method === 'takePart'
          ? this.takePart(args[0] as number)
          : await this.answer(method, args, () => controller.signal);
      this.send({ type: 'reply', call, value: pack(value, `The result of ${method}`) });
    } catch (error) {
      this.send({ type: 'reply', call, error: toErrorRecord(error) });
    } finally {
      this.answering.delete(call);
    }
  }

  private takePart(list: number): unknown[] | undefined {
    const part = this.shared.get(list)?.shift();
    if (!part) this.shared.delete(list);
    return part;
  }
}
