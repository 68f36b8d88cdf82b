import {
  describeReturn,
  DRAINED_STATES,
  type BulkOutcome,
  type Admin,
  type QueueChanges,
  type QueueReport,
} from '@drover/admin/api';
import { found, invalid, type QueueOptions, type RateLimitOptions, type RetentionOptions } from '@drover/core';
import type { Command } from 'commander';
import { usageError } from '../failures.js';
import { clearable, duration, flag, integer, list, orCleared, rate } from '../flags.js';
import type { Clearable, Parser } from '../flags.js';
import { addAdminCommand, addNoun, type Invocation } from '../invocation.js';
import { confirm } from '../terminal/output.js';
import { formatNumber, plural, printable } from '../terminal/text.js';
import { addPauseAndResume, yesFlag } from './common-verbs.js';
import { notesOn, sentences } from './task-changes.js';
import { END_HOLD, obstaclesIn } from './limited.js';
import { formatQueue, formatQueues } from './queue-views.js';

interface RetentionFlags {
  keepCompleted?: RetentionOptions;
  keepFailed?: RetentionOptions;
}

interface SetFlags extends RetentionFlags {
  concurrency?: Clearable<number>;
  rateLimit?: Clearable<RateLimitOptions>;
  keep?: 'clear' | 'none';
}

interface CreateFlags extends RetentionFlags, Pick<QueueOptions, 'concurrency' | 'rateLimit' | 'shards'> {
  bullmqPrefix?: string;
  bullmqName?: string;
}

const BYTES: Record<string, number> = { b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 };

/** `none`, or any of a count, an age and a size: `1000,7d,500MB`. */
const retention: Parser<RetentionOptions> = (text, name) => {
  if (text === 'none') return false;
  const parts = list(text, name).map((part): [string, number] => {
    if (/^\d+$/.test(part)) return ['count', integer(0)(part, name)];
    const [, size, unit = ''] = /^(\d+(?:\.\d+)?) ?((?:[kmg]i?)?b)$/.exec(part.toLowerCase()) ?? [];
    return BYTES[unit] ? ['bytes', Math.round(Number(size) * BYTES[unit])] : ['age', duration(part, name)];
  });
  // "10,000" would otherwise keep none.
  if (new Map(parts).size < parts.length) {
    throw invalid(name, 'at most one count, one age and one size: 10000,7d,500MB', text);
  }
  return Object.fromEntries(parts);
};

const retentionOptions = () => [
  flag('--keep-completed <retention>', 'any of a count, an age and a size (1000,7d,500MB), or none', retention),
  flag('--keep-failed <retention>', 'the same for failed, cancelled and expired tasks', retention),
];

const keepOf = (flags: RetentionFlags) => ifAnyGiven({ completed: flags.keepCompleted, failed: flags.keepFailed });

export function addQueueCommands(program: Command): void {
  const queue = addNoun(program, 'queue', 'list, create, limit, pause, drain and delete queues');
  const about = (verb: string, summary: string) => ({
    usage: `${verb} <name>`,
    summary,
    examples: [`queue ${verb} mail`],
  });

  addAdminCommand(
    queue,
    { usage: 'list', summary: 'list the queues, with their counts and limits', examples: ['queue list'] },
    ({ admin, show }) => show(admin.queues.list(), formatQueues),
  );

  addAdminCommand(
    queue,
    about('show', 'show one queue, with the nodes that serve it'),
    ({ admin, show }, name: string) => show(readQueue(admin, name), formatQueue),
  );

  addAdminCommand(
    queue,
    {
      usage: 'create <name>',
      summary: 'create a queue',
      details: 'Producers and workers create their own; this is for setting limits first.',
      options: [
        flag('--concurrency <n>', 'tasks at once across the fleet', integer(0)),
        flag('--rate-limit <rate>', 'most starts in any such span, across the fleet: 100/1s', rate),
        ...retentionOptions(),
        flag('--shards <n>', 'spread it over this many hash slots of a Redis Cluster', integer(1)),
        flag('--bullmq-prefix <prefix>', 'adopt the BullMQ queue with this prefix'),
        flag('--bullmq-name <name>', 'adopt the BullMQ queue of this name'),
      ],
      examples: ['queue create mail --concurrency 20 --rate-limit 100/1s', 'queue create legacy --bullmq-prefix bull'],
    },
    ({ admin, flags, show }: Invocation<CreateFlags>, name: string) => {
      const { concurrency, rateLimit, shards } = flags;
      const bullmq = ifAnyGiven({ prefix: flags.bullmqPrefix, name: flags.bullmqName });
      return show(
        admin.queues.create({ name, concurrency, rateLimit, shards, bullmq, keep: keepOf(flags) }),
        formatQueue,
      );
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
        flag(
          '--rate-limit <rate>',
          'most starts in any such span, across the fleet: 100/1s; or clear',
          clearable(rate),
        ),
        ...retentionOptions(),
        flag('--keep <what>', 'for both kinds').choices(['none', 'clear']).conflicts(['keepCompleted', 'keepFailed']),
      ],
      examples: ['queue set mail --concurrency 5 --keep-failed 50000,30d', 'queue set mail --concurrency clear'],
    },
    ({ admin, flags, show }: Invocation<SetFlags>, name: string) =>
      show(admin.queues.update(name, changesOf(flags)), formatQueue),
  );

  addPauseAndResume(queue, about, 'let running tasks finish, and start no other', async ({ admin }, verb, name) => {
    await admin.queues[verb](name);
    return verb === 'resume' ? obstaclesOf(await admin.queues.get(name)) : [];
  });

  addAdminCommand(queue, about('end-hold', END_HOLD), async ({ admin, show }, name: string) => {
    await admin.queues.endHold(name);
    await show(readQueue(admin, name), formatQueue);
  });

  addAdminCommand(
    queue,
    { ...about('drain', 'delete its waiting, scheduled and retrying tasks'), options: [yesFlag()] },
    async ({ admin, flags, print }: Invocation<{ yes?: boolean }>, name: string) => {
      const count = () => admin.tasks.bulk('delete', { queue: name, state: DRAINED_STATES }, { dryRun: true });
      let counted: BulkOutcome | undefined;
      await confirm(flags, async () => {
        counted = await count();
        return `Delete ${plural(counted.matched, 'task')} from ${name}?`;
      });
      const deleted = await admin.queues.drain(name, { selection: counted?.selection });
      const notes = flags.json ? [] : notesOn(counted ?? (await count()));
      await print(
        { name, deleted },
        printable(sentences(`Deleted ${plural(deleted, 'task')} from ${name}.`, ...notes)),
      );
    },
  );

  addAdminCommand(
    queue,
    {
      usage: 'delete <name>',
      summary: 'delete a queue and all that it stores',
      details: 'It is refused while unfinished tasks, schedules or runs that need attention remain.',
      options: [flag('--force', 'delete those too'), yesFlag()],
      examples: ['queue delete old-imports --force'],
    },
    async ({ admin, flags, print }: Invocation<{ force?: boolean; yes?: boolean }>, name: string) => {
      await confirm(
        flags,
        async () => `Delete the queue ${name} and all that it stores? ${await describeContents(admin, name)}`,
      );
      const outcome = await admin.queues.delete(name, { force: flags.force });
      const text = sentences(`Deleted the queue ${name}.`, describeReturn(outcome?.servedBy ?? []));
      await print({ name, deleted: true, ...outcome }, printable(text));
    },
  );
}

async function readQueue(admin: Admin, name: string): Promise<QueueReport> {
  return found(await admin.queues.get(name), `queue "${name}"`);
}

function obstaclesOf(queue: QueueReport | undefined): string[] {
  const warnings = [
    ...obstaclesIn({ heldUntil: queue?.heldUntil }),
    ...(queue?.warnings ?? []).map(({ message }) => message),
  ];
  if (queue?.concurrency !== 0) return warnings;
  return [
    `Its concurrency is 0, so nothing will start. \`drover queue set ${queue.name} --concurrency\` changes that.`,
    ...warnings,
  ];
}

async function describeContents(admin: Admin, name: string): Promise<string> {
  const { counts, schedules, nodes } = await readQueue(admin, name);
  const stored = Object.entries(counts).flatMap(([state, count]) => (count > 0 ? plural(count, `${state} task`) : []));
  if (schedules > 0) stored.push(plural(schedules, 'schedule'));
  const runs = await admin.tasks.count({ queue: name, needsAttention: true });
  return sentences(
    `It has ${stored.join(', ') || 'nothing'}.`,
    runs > 0 && `Runs that need attention: ${formatNumber(runs)}.`,
    describeReturn(nodes.map((node) => node.name)),
  );
}

function changesOf(flags: SetFlags): QueueChanges {
  const keep: QueueChanges['keep'] = flags.keep === 'none' ? false : orCleared(flags.keep ?? keepOf(flags));
  const changes = ifAnyGiven({
    concurrency: orCleared(flags.concurrency),
    rateLimit: orCleared(flags.rateLimit),
    keep,
  });
  if (changes) return changes;
  throw usageError('Say what to change: --concurrency, --rate-limit, --keep-completed, --keep-failed or --keep.');
}

function ifAnyGiven<Values extends object>(values: Values): Values | undefined {
  return Object.values(values).some((value) => value !== undefined) ? values : undefined;
}
