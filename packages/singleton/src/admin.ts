import { checkName, Cipher, DroverError } from '@drover/core';
import type { Connection, RedisClient } from '@drover/redis';
import { showError } from './last-error.js';
import { majorityOf } from './quorum.js';
import { checkFormat, namesKey, SCHEDULER_LEADER, script, singletonKeys } from './storage.js';

export interface SingletonReport {
  name: string;
  /** `idle`: nothing holds it back, and no process has taken it. A paused one that still has a run is `running`. */
  state: 'running' | 'resting' | 'paused' | 'idle';
  paused: boolean;
  /** `host:pid` of the process that runs it now. */
  holder?: string;
  /** The live node in that process, if it has one. */
  node?: { id: string; name: string };
  /** `runNow` has asked for a run that has not started yet. */
  runRequested?: true;
  leaseExpiresAt?: Date;
  /** Of the current or last run. */
  fence: number;
  lastHolder?: string;
  lastRunAt?: Date;
  lastEndedAt?: Date;
  /** Why the last run that ended failed. */
  lastError?: string;
  /** The end of the rest. */
  nextRunAt?: Date;
}

/** What an operator can see and change. Only a singleton that has run is known. */
export interface SingletonAdmin {
  /** In the order of their names. */
  list(): Promise<SingletonReport[]>;
  /** A run in progress goes on, and no other starts until `resume`. It withdraws a run that was asked for. */
  pause(name: string): Promise<void>;
  resume(name: string): Promise<void>;
  /** One run starts within `ping`, despite a rest or a pause. During a run, it follows that one. */
  runNow(name: string): Promise<void>;
  /** Forgets it, with its rest and pause. `CONFLICT` during a run. A process that still has it brings it back. */
  remove(name: string): Promise<void>;
}

type Inspection = [now: number, lease: string, left: number, fields: string[]];

const READ_AT_ONCE = 100;

/** `servers` are borrowed: the main Redis, and any lock servers. */
export function createSingletonAdmin(
  servers: readonly Connection[],
  namespace: string,
  cipher = new Cipher(),
): SingletonAdmin {
  async function askAll<Reply>(command: (client: RedisClient) => Promise<Reply>): Promise<Reply[]> {
    const outcomes = await Promise.allSettled(servers.map((server) => server.send(command)));
    const replies = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
    if (replies.length >= majorityOf(servers.length)) return replies;
    throw outcomes.find((outcome) => outcome.status === 'rejected')?.reason;
  }

  async function inspect(name: string): Promise<SingletonReport | undefined> {
    const views = await askAll(script<Inspection>('inspect', singletonKeys(namespace, name)));
    return views.flatMap((view) => toReport(name, view, cipher) ?? []).sort((a, b) => b.fence - a.fence)[0];
  }

  async function list(from = '-'): Promise<SingletonReport[]> {
    const pages = await askAll((client) =>
      client.zrangebylex(namesKey(namespace), from, '+', 'LIMIT', 0, READ_AT_ONCE),
    );
    const inOrder = [...new Set(pages.flat())].sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
    const names = inOrder.slice(0, READ_AT_ONCE);
    const reports = (await Promise.all(names.map(inspect))).filter((report) => report !== undefined);
    return names.length < READ_AT_ONCE ? reports : [...reports, ...(await list(`(${names.at(-1)}`))];
  }

  async function steer(name: string, action: 'pause' | 'resume' | 'run' | 'remove'): Promise<void> {
    const keys = singletonKeys(namespace, checkName(name, 'The singleton name'));
    await checkFormat(servers, namespace);
    const outcomes = await askAll(script<string>('steer', keys, action));
    if (outcomes.includes('running')) {
      throw new DroverError('CONFLICT', `The singleton "${name}" is running. Pause it or stop its processes first.`);
    }
    if (!outcomes.includes('done')) throw new DroverError('NOT_FOUND', `No singleton named "${name}" has run.`);
  }

  return {
    list: () => list(),
    async pause(name) {
      if (name !== SCHEDULER_LEADER) return steer(name, 'pause');
      // Its run never ends, so nothing would happen until the next deploy, and then every schedule would stop.
      throw new DroverError('CONFLICT', 'The scheduler leader cannot be paused. Pause schedules or their queues.');
    },
    resume: (name) => steer(name, 'resume'),
    runNow: (name) => steer(name, 'run'),
    async remove(name) {
      await steer(name, 'remove');
      await askAll((client) => client.zrem(namesKey(namespace), name));
    },
  };
}

function toReport(name: string, [now, lease, left, fields]: Inspection, cipher: Cipher): SingletonReport | undefined {
  if (fields.length === 0) return undefined;
  const stored = new Map(fields.flatMap((field, index) => (index % 2 === 0 ? [[field, fields[index + 1]]] : [])));
  const dateOf = (field: string) => (stored.has(field) ? new Date(Number(stored.get(field))) : undefined);
  const paused = stored.has('paused');
  const running = lease === stored.get('token');
  const resting = lease === 'rest' && !paused;
  return {
    name,
    state: running ? 'running' : paused ? 'paused' : resting ? 'resting' : 'idle',
    paused,
    holder: running ? stored.get('holder') : undefined,
    ...(stored.has('requested') && { runRequested: true }),
    leaseExpiresAt: running ? new Date(now + left) : undefined,
    fence: Number(stored.get('fence') ?? 0),
    lastHolder: stored.get('holder'),
    lastRunAt: dateOf('startedAt'),
    lastEndedAt: dateOf('endedAt'),
    lastError: showError(cipher, stored.get('error')),
    nextRunAt: resting ? new Date(now + left) : undefined,
  };
}
