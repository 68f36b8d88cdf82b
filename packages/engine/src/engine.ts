import { randomBytes, randomUUID } from 'node:crypto';
import { hasCode, type Cipher, type Logger } from '@drover/core';
import { checkServer, Connection, type ClientSettings } from '@drover/redis';
import { WriteGate } from './gate/write-gate.js';
import { Notices } from './fleet/notices.js';
import { fleetPrefixes, type Prefixes } from './layout/keys.js';
import { NamespaceRecord } from './queues/namespace-record.js';
import { QueueRegistry } from './queues/registry.js';
import type { Script } from './scripts/script.js';
import { Errands } from './upkeep/errands.js';

/** One client's access to a namespace: its connections and the queues that it knows. Constructing it does no I/O. */
export class Engine {
  /** Names this client in Redis. A worker's is its node id. */
  readonly id = randomBytes(6).toString('hex');
  readonly namespace: string;
  readonly logger: Logger;
  readonly cipher: Cipher;
  readonly fleet: Prefixes;
  readonly connection: Connection;
  readonly record: NamespaceRecord;
  readonly queues: QueueRegistry;
  readonly gate: WriteGate;
  readonly notices: Notices;
  readonly errands = new Errands(this);

  /** `timeout` is how long a call keeps trying by default. */
  constructor(
    readonly settings: ClientSettings,
    timeout?: number,
  ) {
    const { target, namespace, logger, allowEviction } = settings;
    this.namespace = namespace;
    this.logger = logger;
    this.cipher = settings.cipher;
    this.fleet = fleetPrefixes(namespace);
    this.connection = new Connection({ target, logger, timeout, allowEviction });
    this.record = new NamespaceRecord(this.connection, namespace);
    this.queues = new QueueRegistry(this.connection, namespace, this.record);
    this.gate = new WriteGate(this);
    this.notices = new Notices(namespace, this.connection, logger);
  }

  /** Runs a script that is safe to repeat. It rejects as `Connection.send` does. */
  run<Reply>(script: Script<Reply>, prefixes: Prefixes, args: object, timeout?: number): Promise<Reply> {
    return this.connection.send((client) => script.run(client, prefixes, args), timeout).catch(this.explainRefusal);
  }

  /** The arguments by which a script knows a resent call, and gives it the first answer. */
  newRequest(): { request: string; remember: string } {
    return { request: randomUUID(), remember: String(this.connection.timeout + 1000) };
  }

  /** It rejects with `INCOMPATIBLE` as the first use of a queue does. */
  checkServer(): Promise<void> {
    return this.connection.send(() => checkServer(this.connection, this.namespace));
  }

  /** A server that can run none of our scripts is better told that than what it makes of this one. */
  private readonly explainRefusal = async (error: unknown): Promise<never> => {
    if (hasCode(error, 'REDIS_ERROR')) {
      await this.checkServer().catch((verdict: unknown) => {
        if (hasCode(verdict, 'INCOMPATIBLE')) throw verdict;
      });
    }
    throw error;
  };

  close(): void {
    this.notices.close();
    this.connection.close();
  }
}
