import { DroverError, peek, summarizeError, toErrorRecord, type MetricsOptions } from '@drover/core';
import type { Outbox, OutboxOptions, OutboxStatus } from '@drover/postgres';
import type { ProducerOptions } from '@drover/producer';
import type { Command, Option } from 'commander';
import { connectionOf } from '../connection.js';
import { duration, flag, setting, toggle, toggled } from '../flags.js';
import { addCommand, type GlobalFlags } from '../invocation.js';
import { openPool } from '../services/postgres-pool.js';
import { logOptions, metricsOptions, openLog, serve } from '../services/serve.js';
import { stopSignal } from '../signals.js';
import type { LogFlags } from '../terminal/logger.js';
import { printJson, write } from '../terminal/output.js';
import { formatDetails, formatSection, formatTable, styled } from '../terminal/table.js';
import { formatSpan, printable } from '../terminal/text.js';

interface Flags extends GlobalFlags {
  postgres?: string;
  table?: string;
}

type RelayFlags = Flags & MetricsOptions & LogFlags & Pick<OutboxOptions, 'pollInterval' | 'listen'>;

const outboxOptions = (): Option[] => [
  setting('--postgres <url>', 'a postgres:// URL; DATABASE_URL by default'),
  flag('--table <name>', 'name or schema.name; drover_outbox by default').env('DROVER_OUTBOX_TABLE'),
];

export function addOutboxCommands(program: Command): void {
  const noun = program.command('outbox').description('move tasks from a Postgres table to Redis');

  addCommand(
    noun,
    {
      usage: 'migrate',
      summary: 'create the outbox table, unless it exists',
      options: outboxOptions(),
      examples: ['outbox migrate --postgres postgres://localhost/shop'],
    },
    async (flags: Flags) => {
      const { table } = await askPostgres(flags, (outbox) => outbox.migrate().then(() => outbox.status()));
      await (flags.json ? printJson({ table }) : write(`The table ${printable(table)} is ready.\n`));
    },
  );

  addCommand(
    noun,
    {
      usage: 'relay',
      summary: 'send the tasks of committed transactions to Redis',
      details: 'Any number may run, and one sends at a time.',
      options: [
        ...outboxOptions(),
        setting('--poll-interval <duration>', 'between looks at an empty table; 1s by default', duration),
        toggle('--no-listen', 'only poll, as behind PgBouncer in transaction mode'),
        ...metricsOptions(),
        ...logOptions(),
      ],
      examples: ['outbox relay --metrics-port 9466'],
    },
    runRelay,
  );

  addCommand(
    noun,
    {
      usage: 'status',
      summary: 'show the backlog, its age and the rows that are set aside',
      options: outboxOptions(),
      examples: ['outbox status', 'outbox status --json | jq .backlog'],
    },
    async (flags: Flags) => {
      const status = await askPostgres(flags, (outbox) => outbox.status());
      await (flags.json ? printJson(status) : write(`${formatStatus(status)}\n`));
    },
  );
}

async function runRelay(flags: RelayFlags): Promise<void> {
  const stopping = stopSignal();
  const logger = await openLog(flags);
  const { metricsPort, metricsHost, pollInterval } = flags;
  const listen = toggled(flags.listen === false ? false : undefined, 'DROVER_LISTEN');
  const options = { metricsPort, metricsHost, pollInterval, listen };
  await withOutbox(flags, { ...connectionOf(flags), logger }, options, (outbox) => serve(outbox, stopping, logger));
}

/** For the verbs that never use their producer, and so must work without a REDIS_URL. */
function askPostgres<Value>(flags: Flags, ask: (outbox: Outbox) => Promise<Value>): Promise<Value> {
  return withOutbox(flags, { redis: 'redis://unused.invalid' }, {}, (outbox) =>
    ask(outbox).catch((error: unknown) => {
      if (error instanceof DroverError) throw error;
      const code = peek(error, 'severity') === undefined ? 'NOT_SENT' : 'INCOMPATIBLE';
      throw new DroverError(code, `Postgres failed: ${summarizeError(toErrorRecord(error))}`);
    }),
  );
}

async function withOutbox<Value>(
  flags: Flags,
  producerOptions: ProducerOptions,
  options: Partial<OutboxOptions>,
  use: (outbox: Outbox) => Promise<Value>,
): Promise<Value> {
  const [{ createOutbox }, { createProducer }] = await Promise.all([
    import('@drover/postgres'),
    import('@drover/producer'),
  ]);
  const pool = openPool(flags.postgres);
  const producer = createProducer(producerOptions);
  try {
    return await use(createOutbox({ ...options, producer, pool, table: flags.table }));
  } finally {
    await Promise.all([producer.close(), pool.end()]);
  }
}

function formatStatus({ table, backlog, oldestAge, setAside, setAsideRows }: OutboxStatus): string {
  const details = formatDetails({
    table,
    backlog,
    oldest: backlog > 0 ? formatSpan(oldestAge) : undefined,
    'set aside': styled(setAside > 0 && 'red', setAside),
  });
  if (setAsideRows.length === 0) return details;
  const rows = formatTable(setAsideRows, {
    id: ({ id }) => id,
    inserted: ({ insertedAt }) => insertedAt,
    reason: ({ reason }) => reason,
  });
  return `${details}\n${formatSection('Set aside', rows)}`;
}
