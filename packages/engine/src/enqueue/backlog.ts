import { after, DroverError } from '@drover/core';
import type { Connection } from '@drover/redis';

const MAX_WAITING_BYTES = 128 * 1024 * 1024;
const WATCH_FROM = MAX_WAITING_BYTES / 8;
const LOOK_EVERY = 100;
/** Counted in looks, so that the time in which a burst keeps the event loop busy is not held against Redis. */
const STALLED_AFTER = 4;

/** The tasks that wait in memory for Redis. A burst may pass the cap only while Redis is seen to take it. */
export class Backlog {
  private bytes = 0;
  private isWatched = false;
  private stillLooks = 0;
  private fullLooks = 0;

  constructor(private readonly connection: Connection) {}

  /** Throws `NOT_SENT` if it is full. */
  add(bytes: number): void {
    const { isDown, timeout } = this.connection;
    const isStuck = isDown || this.stillLooks >= STALLED_AFTER;
    if (this.bytes > MAX_WAITING_BYTES && (isStuck || this.fullLooks * LOOK_EVERY > timeout)) {
      throw new DroverError(
        'NOT_SENT',
        `Redis is ${isStuck ? 'unreachable' : 'not keeping up'}, and too many tasks are already waiting for it. ` +
          'Nothing was written, so it is safe to try again.',
      );
    }
    this.bytes += bytes;
    if (!this.isWatched && this.bytes > WATCH_FROM) this.watch();
  }

  remove(bytes: number): void {
    this.bytes -= bytes;
  }

  private watch(): void {
    const { link } = this.connection;
    const { movedAt } = link;
    this.isWatched = true;
    after(LOOK_EVERY, () => {
      this.isWatched = this.bytes > WATCH_FROM;
      this.stillLooks = this.isWatched && link.movedAt <= movedAt ? this.stillLooks + 1 : 0;
      this.fullLooks = this.bytes > MAX_WAITING_BYTES ? this.fullLooks + 1 : 0;
      if (this.isWatched) this.watch();
    });
  }
}
