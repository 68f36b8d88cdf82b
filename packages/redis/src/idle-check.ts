import { after, nextTurn } from '@drover/core';
import type { Redis } from 'ioredis';
import { primariesOf, type RedisClient } from './client.js';

const IDLE_FROM = 10_000;
const LOOK_EVERY = 1000;
const PATIENCE = 1000;

/**
 * A connection can be dropped without a word while it is idle, as when a function's process is frozen between requests.
 * Waiting out its silence would use up the caller's whole timeout, so a quick question goes ahead of the first command
 * after a rest. Times are on the wall clock, since the monotonic one may stand still in a frozen machine.
 */
export class IdleCheck {
  private readonly heardAt = new WeakMap<Redis, number>();
  private lookedAt = 0;

  /** `onDropped` is called as a connection that gave no answer is replaced. */
  constructor(
    private readonly client: RedisClient,
    private readonly onDropped: () => void,
  ) {
    if ('slots' in client) client.on('+node', (node: Redis) => this.listenTo(node));
    else this.listenTo(client);
  }

  beforeSend(): void {
    const now = Date.now();
    if (Math.abs(now - this.lookedAt) < LOOK_EVERY) return;
    this.lookedAt = now;
    for (const server of primariesOf(this.client)) {
      // Behind a large request, the answer would be late for a good reason.
      const isIdle = server.status === 'ready' && server.commandQueue.length === 0;
      if (isIdle && now - (this.heardAt.get(server) ?? now) >= IDLE_FROM) this.ask(server);
    }
  }

  private listenTo(server: Redis): void {
    const hear = () => this.heardAt.set(server, Date.now());
    server.on('ready', () => {
      hear();
      server.stream.on('data', hear);
    });
  }

  private ask(server: Redis): void {
    let settled = false;
    const replace = () => {
      if (settled) return;
      server.disconnect(true);
      this.onDropped();
    };
    // After a blocked event loop, timers come before I/O: let a reply that is already here be read first.
    const cancelTimer = after(PATIENCE, () => nextTurn(replace));
    const settle = () => {
      settled = true;
      cancelTimer();
    };
    this.heardAt.delete(server);
    // Not PING, which the narrowest ACL rules in the docs leave out.
    server.time().then(settle, settle);
  }
}
