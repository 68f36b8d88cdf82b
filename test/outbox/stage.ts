import { defineTask, type Logger, type ProducerOptions } from 'drovermq';
import { createOutbox, type Outbox, type OutboxOptions } from 'drovermq/postgres';
import { expect, onTestFinished } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { urlAt } from '../support/postgres-server.js';
import { usePostgres } from '../support/postgres.js';
import { startProxy } from '../support/proxy.js';

/** So long that only NOTIFY, or the relay's own retries, can explain what a test sees. */
const NEVER = '1h';

/** A Redis and a Postgres for the calling suite, with outboxes on them that end when their test does. */
export function useStage() {
  const fleet = useFleet();
  const postgres = usePostgres();

  /** Not migrated, and not started. */
  function bareOutbox(options: Partial<OutboxOptions> = {}, producerOptions?: ProducerOptions) {
    const { producer = fleet.producer(producerOptions), pool = postgres.pool() } = options;
    const outbox = createOutbox({ table: postgres.table, pollInterval: NEVER, ...options, producer, pool });
    onTestFinished(() => outbox.stop());
    return Object.assign(outbox, { producer });
  }

  async function outbox(...args: Parameters<typeof bareOutbox>) {
    const created = bareOutbox(...args);
    await created.migrate();
    return created;
  }

  /** A started relay, with probes and a log. */
  async function relay(options: Partial<OutboxOptions> = {}, producerOptions?: ProducerOptions) {
    const log: string[] = [];
    const keep: Logger['warn'] = (fields, message) => log.push(`${message} ${JSON.stringify(fields)}`);
    const logger = { debug() {}, info() {}, warn: keep, error: keep };
    const created = bareOutbox(
      { metricsPort: 0, metricsHost: '127.0.0.1', ...options },
      { logger, ...producerOptions },
    );
    await created.start();
    const ask = async (path: string) => (await fetch(`http://127.0.0.1:${created.metricsPort}${path}`)).text();
    const says = (text: string | RegExp) => expect.poll(() => ask('/readyz')).toMatch(text);
    return Object.assign(created, { log, ask, says });
  }

  /** A task on an ordered key, with a worker that notes each input. */
  async function noting() {
    const ran: unknown[] = [];
    const task = defineTask({
      name: 'note',
      key: { of: () => 'one', ordered: true },
      run: (input: unknown) => void ran.push(input),
    });
    await fleet.worker({ tasks: [task] });
    return { task, ran, hasRun: (...inputs: unknown[]) => expect.poll(() => ran).toEqual(inputs) };
  }

  async function proxyTo(server: 'redis' | 'postgres') {
    const proxy = await startProxy((server === 'redis' ? fleet.redis : postgres).server.port);
    onTestFinished(() => proxy.close());
    return server === 'redis' ? proxy : { ...proxy, url: urlAt(proxy.port) };
  }

  return {
    fleet,
    postgres,
    bareOutbox,
    outbox,
    relay,
    noting,
    proxyTo,
    /** A `client` whose statements each commit at once. */
    committing: (sql: string, values: string[]) => postgres.inspector.query(sql, values),
    drained: (of: Outbox) => expect.poll(async () => (await of.status()).backlog).toBe(0),
    /** The keys in which Redis remembers relayed ids. */
    remembered: async () => (await fleet.redis.keys()).filter((key) => key.includes('relayed:')),
  };
}
