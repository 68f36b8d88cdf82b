import { randomInt } from 'node:crypto';
import { pause, type Logger, type TaskEnd } from '@drover/core';
import { isRefused, type Connection } from '@drover/redis';
import type { News } from '../feeds/task-feed.js';
import { SHARED } from '../layout/constants.js';
import { SLOTS } from '../layout/shards.js';

/** `shard` is the shard's own prefix. */
export type Notice =
  | ({ type: 'ended'; shard: string; jobId: string } & TaskEnd)
  | { type: 'boxed' | 'cancel' | 'message' | 'moved'; shard: string; jobId: string }
  /** A prepared task that this client waits for has arrived, or has been dequeued. */
  | { type: 'arrival'; jobId: string }
  /** Of tasks that this client watches. */
  | { type: 'news'; shard: string; news?: News[]; bytes?: number }
  /** The shard has been paused or limited, so no task that was prefetched from it may start. */
  | { type: 'recall'; shard: string }
  /** A shared limit may have permits to give. */
  | { type: 'permits'; limit: string }
  | { type: 'limit' | 'schedule' | 'resigned' | 'encryption' };

interface NoticeListener {
  onNotice(notice: Notice): void;
  /** After every subscribe and resubscribe: notices may have been missed, so read what they would have said. */
  onSubscribed(): void;
}

const PING_EVERY = 10_000;

/** One subscriber connection for all of a process's notices, which scripts send with `notify`. It opens at first use. */
export class Notices {
  private connection: Connection | undefined;
  private readonly listeners = new Map<string, Set<NoticeListener>>();
  private hasComplained = false;
  private readonly closing = new AbortController();

  constructor(
    private readonly namespace: string,
    private readonly main: Connection,
    private readonly logger: Logger,
  ) {}

  /** Returns the function that stops listening. */
  listen(address: string, listener: NoticeListener): () => void {
    const channel = this.channelOf(address);
    const listeners = this.listeners.get(channel) ?? new Set();
    this.listeners.set(channel, listeners.add(listener));
    if (this.closing.signal.aborted) return () => {};
    this.connection ??= this.connect();
    if (this.connection.isReady) void this.subscribe(this.connection, channel);
    return () => listeners.delete(listener);
  }

  /** It never rejects, since a notice is only a hint. */
  async send(address: string, notice: Notice): Promise<void> {
    await this.main.send((client) => client.publish(this.channelOf(address), JSON.stringify(notice))).catch(() => {});
  }

  close(): void {
    this.closing.abort();
    this.connection?.close();
  }

  private channelOf(address: string): string {
    return this.namespace + SHARED.NOTICE_CHANNEL + address;
  }

  private connect(): Connection {
    // A cluster passes every message to every node, so any will do.
    const connection = this.main.dedicated(randomInt(SLOTS));
    connection.client.on('message', (channel: string, text: string) => this.dispatch(channel, text));
    connection.onReady(() => this.listeners.forEach((_, channel) => void this.subscribe(connection, channel)));
    connection.open();
    void this.keepAsking(connection);
    return connection;
  }

  /** A subscriber only listens, and would never learn that its server has gone silent. */
  private async keepAsking(connection: Connection): Promise<void> {
    for (const { signal } = this.closing; !signal.aborted; await pause(PING_EVERY, signal)) {
      if (connection.isReady) connection.client.ping().catch(() => {});
    }
  }

  private async subscribe(connection: Connection, channel: string): Promise<void> {
    const since = connection.readySince;
    while (connection.isReady && connection.readySince === since) {
      try {
        await connection.client.subscribe(channel);
        return this.listeners.get(channel)?.forEach((listener) => listener.onSubscribed());
      } catch (error) {
        if (isRefused(error)) this.complain(error);
        await pause(1000, this.closing.signal);
      }
    }
  }

  private complain({ message: reason }: Error): void {
    if (this.hasComplained) return;
    this.hasComplained = true;
    this.logger.error({ reason }, 'could not subscribe to notices, so results and cancellations arrive late');
  }

  private dispatch(channel: string, text: string): void {
    let notice: Notice;
    try {
      notice = { ...(JSON.parse(text) as Notice) };
    } catch {
      return;
    }
    this.listeners.get(channel)?.forEach((listener) => listener.onNotice(notice));
  }
}
