import { checkInteger, checkName, DroverError } from '@drover/core';
import type { Connection, RedisClient } from '@drover/redis';
import { checkFormat } from './format.js';
import { majorityOf } from './quorum.js';
import { namesKey, SCHEDULER_LEADER, script, singletonKeys } from './storage.js';

export interface SingletonInfo {
  name: string;
  /** `idle`: nothing holds it back, and no process has taken it. A paused one that still has a run is `running`. */
  state: 'running' | 'resting' | 'paused' | 'idle';
  paused: boolean;
  /** `host:pid` of the process that runs it now. */
  holder?: string;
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

type Inspection = [now: number, lease: string, left: number, fields: string[]];

/** What an operator can see and change. Only a singleton that has run is known. */
export class SingletonDirectory {
  /** `servers` are borrowed: the main Redis, and any lock servers. */
  constructor(
    private readonly servers: readonly Connection[],
    private readonly namespace: string,
  ) {}

  /** In the order of their names. `cursor` is set while there may be more. */
  async list({ cursor, limit = 100 }: { cursor?: string; limit?: number } = {}): Promise<{
    items: SingletonInfo[];
    cursor?: string;
  }> {
    checkInteger(limit, 'limit', 1, 1000);
    const from = cursor === undefined ? '-' : `(${cursor}`;
    const pages = await this.askAll((client) =>
      client.zrangebylex(namesKey(this.namespace), from, '+', 'LIMIT', 0, limit + 1),
    );
    const names = [...new Set(pages.flat())].sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
    const items = await Promise.all(names.slice(0, limit).map((name) => this.get(name)));
    return {
      items: items.filter((item) => item !== undefined),
      cursor: names.length > limit ? names[limit - 1] : undefined,
    };
  }

  async get(name: string): Promise<SingletonInfo | undefined> {
    const views = await this.askAll(script<Inspection>('inspect', this.keysOf(name)));
    return views.flatMap((view) => toInfo(name, view) ?? []).sort((a, b) => b.fence - a.fence)[0];
  }

  /** No run starts until `resume`. One in progress goes on. */
  async pause(name: string): Promise<void> {
    // Its run never ends, so nothing would happen until the next deploy, and then every schedule would stop.
    if (name === SCHEDULER_LEADER) {
      throw new DroverError('CONFLICT', 'The scheduler leader cannot be paused. Pause schedules or their queues.');
    }
    return this.steer(name, 'pause');
  }

  resume(name: string): Promise<void> {
    return this.steer(name, 'resume');
  }

  /** One run starts within `ping`, despite a rest or a pause. During a run, it follows that one. */
  runNow(name: string): Promise<void> {
    return this.steer(name, 'run');
  }

  /** Forgets it, with its rest and pause. `CONFLICT` during a run. A process that still has it brings it back. */
  async remove(name: string): Promise<void> {
    await this.steer(name, 'remove');
    await this.askAll((client) => client.zrem(namesKey(this.namespace), name));
  }

  private async steer(name: string, action: 'pause' | 'resume' | 'run' | 'remove'): Promise<void> {
    const command = script<string>('steer', this.keysOf(name), action);
    await checkFormat(this.servers, this.namespace);
    const outcomes = await this.askAll(command);
    if (outcomes.includes('running')) {
      throw new DroverError('CONFLICT', `The singleton "${name}" is running. Pause it or stop its processes first.`);
    }
    if (!outcomes.includes('done')) throw new DroverError('NOT_FOUND', `No singleton named "${name}" has run.`);
  }

  private keysOf(name: string) {
    return singletonKeys(this.namespace, checkName(name, 'The singleton name'));
  }

  private async askAll<Reply>(command: (client: RedisClient) => Promise<Reply>): Promise<Reply[]> {
    const outcomes = await Promise.allSettled(this.servers.map((server) => server.send(command)));
    const replies = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
    if (replies.length >= majorityOf(this.servers.length)) return replies;
    throw outcomes.find((outcome) => outcome.status === 'rejected')?.reason;
  }
}

function toInfo(name: string, [now, lease, left, fields]: Inspection): SingletonInfo | undefined {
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
    leaseExpiresAt: running ? new Date(now + left) : undefined,
    fence: Number(stored.get('fence') ?? 0),
    lastHolder: stored.get('holder'),
    lastRunAt: dateOf('startedAt'),
    lastEndedAt: dateOf('endedAt'),
    lastError: stored.get('error') || undefined,
    nextRunAt: resting ? new Date(now + left) : undefined,
  };
}
