import { silentLogger } from '@drover/core';
import { Connection, CredentialSource, type CredentialsProvider } from '@drover/redis';
import { pack } from 'msgpackr/pack';
import type { GuardOrders } from './protocol.js';

/** The keys and the argument of one call of leases/lua/renew.lua. */
export interface Renewal {
  keys: string[];
  args: { lease: string; leases: unknown[]; unread: unknown[] };
}

/** The thread's connection to Redis. */
export class Renewer {
  private readonly connection: Connection;

  constructor(
    private readonly orders: GuardOrders,
    provider: CredentialsProvider,
  ) {
    const { target, needsCredentials, lease } = orders;
    this.connection = new Connection({
      target: { ...target, credentials: needsCredentials ? new CredentialSource(provider) : undefined },
      logger: silentLogger,
      // Briefly, since the next renewal follows in a moment.
      timeout: lease / 4,
      silenceLimit: lease / 2,
      overrides: { sentinelCommandTimeout: lease / 5 },
    });
  }

  /** Connects now, and again after any loss, so that a block finds it signed in. */
  stayConnected(onConnected: () => void): void {
    const open = () => this.connection.openAll();
    this.connection.onReady(onConnected);
    this.connection.onReady(open);
    setInterval(open, Math.min(this.orders.lease / 10, 1000));
    open();
  }

  renew({ keys, args }: Renewal): Promise<unknown> {
    return this.connection.send((client) => client.eval(this.orders.lua, 2, ...keys, pack(args)));
  }
}
