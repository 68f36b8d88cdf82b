import { checkBoolean, checkMetricsOptions, DroverError, invalid, lifecycle, settlesWithin } from '@drover/core';
import { startMonitorServer, toLogger, toMillis } from '@drover/core';
import type { Duration, Logger, MetricsOptions, Producer } from '@drover/core';
import { findRelayLink } from '@drover/producer';
import { Registry } from 'prom-client';
import { copyOfPool, type Pool } from '../pg.js';
import { backlogSql, toBacklog, type Backlog } from '../status.js';
import type { Table } from '../table.js';
import { Connection } from './connection.js';
import { relayMetrics } from './metrics.js';
import { Relay } from './relay.js';

export interface RelayOptions extends MetricsOptions {
  /** How often the relay looks at an empty table, in case NOTIFY does not reach it. One second by default. */
  pollInterval?: Duration;
  /** `false` only polls, as is best behind PgBouncer in transaction mode. */
  listen?: boolean;
  /** The producer's by default. */
  logger?: Logger | false;
  /** A prom-client registry for the relay's metrics. The producer's by default. */
  registry?: Registry;
}

export const RELAY_OPTIONS = ['pollInterval', 'listen', 'logger', 'registry', 'metricsPort', 'metricsHost'];

const MIN_POLL_INTERVAL = 10;
/** Well within the ten seconds that Prometheus gives a scrape. */
const SCRAPE_PATIENCE = 3000;

/** The relay with its connections, metrics and probes. `start()` waits for neither Postgres nor Redis. */
export function createRelayService(producer: Producer, applicationPool: Pool, table: Table, options: RelayOptions) {
  const link = findRelayLink(producer);
  const pollInterval = toMillis(options.pollInterval ?? 1000, 'pollInterval', MIN_POLL_INTERVAL);
  const listen = checkBoolean(options.listen ?? true, 'listen');
  const logger = options.logger === undefined && link ? link.logger : toLogger(options.logger);
  const { metricsPort: port, metricsHost: host } = checkMetricsOptions(options);
  const registry = options.registry ?? link?.registry ?? (port === undefined ? undefined : new Registry());
  if (registry && typeof registry.getSingleMetric !== 'function') {
    throw invalid('registry', 'a prom-client Registry', registry);
  }
  let metricsPort: number | undefined;

  const service = lifecycle(async ({ stopping, defer }) => {
    if (!link) {
      const message = "A relay needs a producer from createProducer. A recording one, or a pool's, can only enqueue.";
      throw new DroverError('INVALID_ARGUMENT', message);
    }
    // One connection sends and listens. The other is opened for a scrape.
    const pool = copyOfPool(applicationPool, 2);
    // It would wait for a connection that is still being opened.
    defer(() => void pool.end());
    const isReady = (): boolean => relay.problem === undefined;
    const metrics = registry && relayMetrics(registry, table.label, () => readBacklog(pool, table), isReady);
    defer(() => metrics?.close());
    const onSent = (count: number) => metrics?.countSent(count);
    const relay = new Relay({ producer, link, pool, table, logger, pollInterval, listen, stopping, onSent });

    if (port !== undefined && registry) {
      const probes = { health: () => undefined, readiness: () => relay.problem };
      const monitor = await startMonitorServer({ port, host, registry, ...probes });
      defer(monitor.close);
      metricsPort = monitor.port;
      defer(() => (metricsPort = undefined));
    }
    relay.start();
    defer(() => relay.stop());
    logger.info({ table: table.label, metricsPort }, 'relay started');
  });

  return { ...service, metricsPort: () => metricsPort };
}

/** Nothing if Postgres does not answer. The relay tells of that. */
async function readBacklog(pool: Pool, table: Table): Promise<Backlog | undefined> {
  const reading = pool.connect().then(async (client) => {
    const connection = new Connection(client, table, () => SCRAPE_PATIENCE);
    const rows = await connection.run(`SET LOCAL statement_timeout = ${SCRAPE_PATIENCE}; ${backlogSql(table)}`);
    connection.giveBack();
    return toBacklog(rows);
  });
  return (await settlesWithin(reading, SCRAPE_PATIENCE)) ? reading.catch(() => undefined) : undefined;
}
