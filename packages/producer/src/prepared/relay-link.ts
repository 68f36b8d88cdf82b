import type { Logger, Producer } from '@drover/core';
import type { Engine } from '@drover/engine';
import type { Registry } from 'prom-client';

/** What a relay needs to know of its producer, apart from sending. */
export interface RelayLink {
  readonly logger: Logger;
  readonly registry: Registry | undefined;
  /** Whether Redis, or a part of a cluster, is known to be out of service. */
  isDown(): boolean;
  /** Resolves at once while Redis is connected. Otherwise it waits for Redis, up to the producer's `timeout`. */
  reach(): Promise<void>;
}

/** The producer may be from another copy of the package. */
const LINK = Symbol.for('drovermq.relayLink');

export function withRelayLink(producer: Producer, { connection, logger, settings }: Engine): Producer {
  const link: RelayLink = {
    logger,
    registry: settings.registry,
    isDown: () => connection.isDown,
    async reach() {
      if (!connection.isReady || connection.isDown) await connection.send((client) => client.ping());
    },
  };
  return Object.assign(producer, { [LINK]: link });
}

/** Only a producer that has its own way to Redis has one. */
export function findRelayLink(producer: Producer): RelayLink | undefined {
  return Reflect.get(producer, LINK) as RelayLink | undefined;
}
