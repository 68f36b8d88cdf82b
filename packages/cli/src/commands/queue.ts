import type { QueueChanges, QueueReport } from '@drover/admin';
import {
  formatDuration,
  TASK_STATES,
  type RateLimitOptions,
  type Retention,
  type RetentionOptions,
} from '@drover/core';
import type { Command } from 'commander';
import { found, usageError } from '../exit-codes.js';
import { clearable, duration, flag, given, integer, list, orCleared, rate } from '../flags.js';
import type { Clearable, Parser } from '../flags.js';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { formatRate, limitCell, OVERRIDE_LEGEND } from '../terminal/formats.js';
import { confirm } from '../terminal/output.js';
import { formatDetails, formatSection, formatTable, styled } from '../terminal/table.js';
import { formatNumber, formatSpan, paint, plural, printable } from '../terminal/text.js';
import { addPauseAndResume, yesFlag } from './common-verbs.js';

interface LimitFlags<Concurrency, Rate, Keep> {
  concurrency?: Concurrency;
  rateLimit?: Rate;
  keepCompleted?: Keep;
  keepFailed?: Keep;
}

type SetFlags = LimitFlags<Clearable<number>, Clearable<RateLimitOptions>, RetentionOptions> & {
  keep?: 'clear' | 'none';
};
type CreateFlags = LimitFlags<number, RateLimitOptions, RetentionOptions> & {
  shards?: number;
  bullmqPrefix?: string;
  bullmqName?: string;
};

/** `none`, a count, an age, or both: `1000,7d`. */
const retention: Parser<RetentionOptions> = (text, name) =>
  text !== 'none' &&
  Object.fromEntries(
    list(text, name).map((part) =>
      /^\d+$/.test(part) ? ['count', integer(0)(part, name)] : ['age', duration(part, name)],
    ),
  );

const retentionOptions = () => [
  flag('--keep-completed <retention>', 'a count, an age, both (1000,7d) or none', retention),
  flag('--keep-failed <retention>', 'the same for failed, cancelled and expired tasks', retention),
];

export function addQueueCommands(program: Command): void {
  const queue = addNoun(program, 'queue', 'list, create, limit, pause, drain and delete queues');

  addAdminCommand(
    queue,
    { usage: 'list', summary: 'list the queues, with their counts and limits', examples: ['queue list'] },
    async ({ admin, print }) => {
      const queues = await admin.queues.list();
      await print(queues, formatQueues(queues));
    },
  );

  addAdminCommand(
    queue,
    { usage: 'show <name>', summary: 'show one queue, with the nodes that serve it', examples: ['queue show mail'] },
    async ({ admin, print }, name: string) => {
      const report = found(await admin.queues.get(name), `queue "${name}"`);
      await print(report, formatQueue(report));
    },
  );

  addAdminCommand(
    queue,
    {
      usage: 'create <name>',
      summary: 'create a queue',
      details: 'Producers and workers create their own; this is for setting limits first.',
      options: [
        flag('--concurrency <n>', 'tasks at once across the fleet', integer(0)),
        flag('--rate-limit <rate>', 'starts in each window across the fleet: 100/1s', rate),
        ...retentionOptions(),
        flag('--shards <n>', 'spread it over this many hash slots of a Redis Cluster', integer(1)),
        flag('--bullmq-prefix <prefix>', 'adopt the BullMQ queue with this prefix'),
        flag('--bullmq-name <name>', 'adopt the BullMQ queue of this name'),
      ],
      examples: ['queue create mail --concurrency 20 --rate-limit 100/1s', 'queue create legacy --bullmq-prefix bull'],
    },
    async ({ admin, flags, print }: Invocation<CreateFlags>, name: string) => {
      const { concurrency, rateLimit, shards } = flags;
      const bullmq = unlessEmpty(given({ prefix: flags.bullmqPrefix, name: flags.bullmqName }));
      const keep = unlessEmpty(given({ completed: flags.keepCompleted, failed: flags.keepFailed }));
      const report = await admin.queues.create({ name, ...given({ concurrency, rateLimit, keep, shards, bullmq }) });
      await print(report, formatQueue(report));
    },
  );

  addAdminCommand(
    queue,
    {
      usage: 'set <name>',
      summary: "change a queue's limits, live",
      details: 'A value set here outranks the one in code until it is cleared.',
      options: [
        flag('--concurrency <n>', 'tasks at once across the fleet; 0 pauses; or clear', clearable(integer(0))),
        flag('--rate-limit <rate>', 'starts in each window across the fleet: 100/1s; or clear', clearable(rate)),
        ...retentionOptions(),
        flag('--keep <what>', 'for both kinds').choices(['none', 'clear']).conflicts(['keepCompleted', 'keepFailed']),
      ],
      examples: ['queue set mail --concurrency 5 --keep-failed 50000,30d', 'queue set mail --concurrency clear'],
    },
    async ({ admin, flags, print }: Invocation<SetFlags>, name: string) => {
      const report = await admin.queues.update(name, changesOf(flags));
      await print(report, formatQueue(report));
    },
  );

  addPauseAndResume(queue, 'mail', 'let running tasks finish, and start no other', (admin) => admin.queues);

  addAdminCommand(
    queue,
    {
      usage: 'drain <name>',
      summary: 'delete its waiting, scheduled and retrying tasks',
      options: [yesFlag()],
      examples: ['queue drain mail'],
    },
    async ({ admin, flags, print }: Invocation<{ yes?: boolean }>, name: string) => {
      await confirm(flags, async () => {
        const { waiting, scheduled, retrying } = found(await admin.queues.get(name), `queue "${name}"`).counts;
        return `Delete ${plural(waiting + scheduled + retrying, 'task')} from ${name}?`;
      });
      const deleted = await admin.queues.drain(name);
      await print({ name, deleted }, printable(`Deleted ${plural(deleted, 'task')} from ${name}.`));
    },
  );

  addAdminCommand(
    queue,
    {
      usage: 'delete <name>',
      summary: 'delete a queue and all that it stores',
      details: 'It is refused while unfinished tasks or schedules remain.',
      options: [flag('--force', 'cancel those first'), yesFlag()],
      examples: ['queue delete old-imports --force'],
    },
    async ({ admin, flags, print }: Invocation<{ force?: boolean; yes?: boolean }>, name: string) => {
      await confirm(flags, () => `Delete the queue ${name} and all that it stores?`);
      await admin.queues.delete(name, given({ force: flags.force }));
      await print({ name, deleted: true }, printable(`Deleted the queue ${name}.`));
    },
  );
}

function changesOf(flags: SetFlags): QueueChanges {
  const byState = unlessEmpty(given({ completed: flags.keepCompleted, failed: flags.keepFailed }));
  const keep: QueueChanges['keep'] = flags.keep === 'none' ? false : orCleared(flags.keep ?? byState);
  const changes = unlessEmpty(
    given({ concurrency: orCleared(flags.concurrency), rateLimit: orCleared(flags.rateLimit), keep }),
  );
  if (!changes)
    throw usageError('Say what to change: --concurrency, --rate-limit, --keep-completed, --keep-failed or --keep.');
  return changes;
}

function unlessEmpty<Values extends object>(values: Values): Values | undefined {
  return Object.keys(values).length > 0 ? values : undefined;
}

export function formatQueues(queues: QueueReport[], throughput?: (queue: QueueReport) => number | undefined): string {
  if (queues.length === 0) return 'There are no queues.';
  const anySuspended = queues.some(({ counts }) => counts.suspended > 0);
  const anyRate = queues.some(({ rateLimit }) => rateLimit);
  const table = formatTable(queues, {
    queue: ({ name, paused }) => styled(paused && 'yellow', paused ? `${name} (paused)` : name),
    waiting: ({ counts }) => counts.waiting,
    running: ({ counts }) => counts.running,
    scheduled: ({ counts }) => counts.scheduled,
    retrying: ({ counts }) => styled(counts.retrying > 0 && 'yellow', counts.retrying),
    ...(anySuspended && { suspended: ({ counts }: QueueReport) => counts.suspended }),
    completed: ({ counts }) => counts.completed,
    failed: ({ counts }) => styled(counts.failed > 0 && 'red', counts.failed),
    ...(throughput && { 'per second': throughput }),
    oldest: ({ oldestWaitingAge: age }) => (age === undefined ? undefined : formatSpan(age)),
    nodes: ({ nodes }) => nodes.length,
    limit: ({ concurrency, overridden }) => limitCell(concurrency, overridden.includes('concurrency')),
    ...(anyRate && {
      rate: (queue: QueueReport) => limitCell(formatRate(queue.rateLimit), queue.overridden.includes('rateLimit')),
    }),
  });
  const starred = queues.some(({ overridden }) => overridden.some((limit) => limit !== 'keep'));
  return [table, ...(starred ? [paint('dim', OVERRIDE_LEGEND)] : []), ...queues.flatMap(formatWarnings)].join('\n');
}

function formatQueue(queue: QueueReport): string {
  const { name, counts, totals, keep, nodes, oldestWaitingAge: age } = queue;
  const limit = (which: QueueReport['overridden'][number], text: string | number = 'unlimited') =>
    queue.overridden.includes(which) ? styled('yellow', `${text} (set by an operator)`) : text;
  const kept = (policy: Retention) =>
    limit('keep', policy.count === 0 ? 'none' : `${formatNumber(policy.count)}, for ${formatDuration(policy.age)}`);
  const details = formatDetails({
    Queue: name,
    Paused: queue.paused,
    Concurrency: limit('concurrency', queue.concurrency),
    'Rate limit': limit('rateLimit', formatRate(queue.rateLimit)),
    'Keeps completed': kept(keep.completed),
    'Keeps failed': kept(keep.failed),
    'On orphan': queue.onOrphan,
    Shards: queue.shards > 1 ? queue.shards : undefined,
    Stored:
      TASK_STATES.flatMap((state) => (counts[state] > 0 ? `${formatNumber(counts[state])} ${state}` : [])).join(', ') ||
      'nothing',
    'In all': `${formatNumber(totals.completed)} completed, ${formatNumber(totals.failed)} failed`,
    'Oldest waiting': age === undefined ? undefined : formatSpan(age),
    Schedules: queue.schedules || undefined,
    Handlers: queue.tasks.join(', '),
  });
  const nodeTable = formatTable(nodes, {
    node: (node) => node.name,
    id: ({ id }) => id,
    running: ({ running }) => running,
    runs: ({ runs }) => runs,
    'mean run': ({ runs, runTime }) => (runs > 0 ? formatSpan(runTime / runs) : undefined),
    'mean wait': ({ runs, waitTime }) => (runs > 0 ? formatSpan(waitTime / runs) : undefined),
  });
  return [details, ...formatWarnings(queue), ...(nodes.length > 0 ? [formatSection('Nodes', nodeTable)] : [])].join(
    '\n',
  );
}

function formatWarnings({ name, warnings }: QueueReport): string[] {
  return warnings.map(({ message }) => paint('yellow', printable(`warning: ${name}: ${message}`)));
}
