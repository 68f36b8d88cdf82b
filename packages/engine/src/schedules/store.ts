import {
  BrokenInstallation,
  checkInteger,
  DroverError,
  invalid,
  parseId,
  parseSeriesRules,
  randomId,
  slotFrom,
} from '@drover/core';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import type { Shard, StoredQueue } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { attempt } from '../tasks/task-reader.js';
import { namedIdentity } from './identity.js';
import { cancelMovedTasks, idsOf, type MovedTasks } from './moved.js';
import { INFO_FIELDS, OVERDUE_AFTER, readSchedules, toScheduleInfo } from './record.js';
import type { ScheduleInfo } from './record.js';
import { findSeries } from './register.js';

interface ScheduleCounts {
  queue: string;
  total: number;
  overdue: number;
  damaged: number;
  /** Milliseconds since the most overdue one was due, or 0. */
  lateness: number;
}

type Place = [queue: string, shard: number, label: string];
type Removal = { outcome: 'cancelled' | 'finished' | 'not-found'; cancelled: number };

const pause = script<boolean>('schedules/pause');
const resume = script<boolean>('schedules/resume');
const runNow = script<'done' | 'not-found' | 'damaged'>('schedules/run-now');
const remove = script<Removal & { hasMore?: true; moved?: MovedTasks }>('schedules/remove');
const count = script<Omit<ScheduleCounts, 'queue'>>('schedules/count');

const READ_AT_ONCE = 200;
/** More than a leader's step makes, so that a removal overtakes a series that is catching up. */
const CANCELLED_AT_ONCE = '250';

/** Reads and changes stored schedules, for producers and operators. */
export class ScheduleStore {
  constructor(private readonly engine: Engine) {}

  /** By queue and shard, then by name or, without one, task. `cursor` is set while there may be more. */
  async list(query: { queue?: string; prefix?: string; cursor?: string; limit?: number } = {}) {
    const limit = checkInteger(query.limit ?? 100, 'limit', 1, 1000);
    const prefix = query.prefix === undefined ? undefined : checkPrefix(query.prefix);
    const from = query.cursor === undefined ? undefined : parseCursor(query.cursor);
    const items: ScheduleInfo[] = [];
    for (const shard of (await this.queues(query.queue)).flatMap(({ shards }) => shards)) {
      const order = from ? shard.queue.localeCompare(from[0]) || shard.index - from[1] : 1;
      if (order < 0) continue;
      let after = order === 0 ? from?.[2] : undefined;
      do {
        const page = { after, prefix, count: String(Math.min(READ_AT_ONCE, limit - items.length)) };
        const { schedules, last } = await readSchedules(this.engine, shard, INFO_FIELDS, page);
        items.push(...schedules.map((stored) => toScheduleInfo(this.engine.cipher, shard, stored)));
        after = last;
        if (after && items.length === limit) return { items, cursor: toCursor([shard.queue, shard.index, after]) };
      } while (after);
    }
    return { items, cursor: undefined };
  }

  async get(id: string): Promise<ScheduleInfo | undefined> {
    const shard = await this.shardOf(id);
    const [stored] = shard ? (await readSchedules(this.engine, shard, INFO_FIELDS, { ids: [id] })).schedules : [];
    return shard && stored && toScheduleInfo(this.engine.cipher, shard, stored);
  }

  /** The id of the schedule that has this name in this queue, if there is one. */
  async idOf(queue: string, name: string): Promise<string | undefined> {
    const stored = await this.engine.queues.find(queue);
    return stored && (await findSeries(this.engine, stored, namedIdentity(name))).found?.id;
  }

  async pause(id: string): Promise<void> {
    const shard = await this.shardOf(id);
    if (!shard || !(await this.engine.run(pause, shard, { id }))) throw notFound(id);
  }

  /** It goes on from its next slot. Those that passed meanwhile are not caught up. */
  async resume(id: string): Promise<void> {
    const shard = await this.shardOf(id);
    while (shard) {
      const fields = ['revision', 'rules', 'slot', 'paused'] as const;
      const { now, schedules } = await readSchedules(this.engine, shard, fields, { ids: [id] });
      const [stored] = schedules;
      if (!stored) break;
      if (!stored.paused) return;
      const slot = slotAfterPause(stored, now);
      if (await this.engine.run(resume, shard, { id, revision: stored.revision, slot })) return;
    }
    throw notFound(id);
  }

  /** Makes a task now, whatever its pause and `overlap`, and returns the task's id. Its slots and `limit` stay. */
  async runNow(id: string): Promise<string> {
    const shard = await this.shardOf(id);
    if (!shard) throw notFound(id);
    const taskId = randomId(shard.idSuffix);
    const outcome = await this.engine.run(runNow, shard, { id, taskId, ...this.engine.newRequest() });
    if (outcome === 'done') return taskId;
    throw outcome === 'damaged' ? damaged(id) : notFound(id);
  }

  /** Removes it, and cancels its tasks that have not started. `cancelled` is how many. */
  async remove(id: string): Promise<Removal> {
    const shard = await this.shardOf(id);
    return shard ? this.removeFrom(shard, id) : { outcome: 'not-found', cancelled: 0 };
  }

  async removeAll(queue: string): Promise<void> {
    for (const shard of (await this.queues(queue)).flatMap(({ shards }) => shards)) {
      const someIds = () =>
        this.engine.connection.send((client) => client.zrange(redisKey(shard, 'schedulesDue'), '0', '19'));
      for (let ids = await someIds(); ids.length > 0; ids = await someIds()) {
        await Promise.all(ids.map((id) => this.removeFrom(shard, id)));
      }
    }
  }

  async counts(queue?: string): Promise<ScheduleCounts[]> {
    return Promise.all((await this.queues(queue)).map((stored) => this.countIn(stored)));
  }

  private async countIn({ name, shards }: StoredQueue): Promise<ScheduleCounts> {
    const args = { overdueAfter: OVERDUE_AFTER };
    const parts = await Promise.all(shards.map((shard) => this.engine.run(count, shard, args)));
    const sum = (field: 'total' | 'overdue' | 'damaged') => parts.reduce((total, part) => total + part[field], 0);
    const lateness = Math.max(...parts.map((part) => part.lateness));
    return { queue: name, total: sum('total'), overdue: sum('overdue'), damaged: sum('damaged'), lateness };
  }

  private async removeFrom(shard: Shard, id: string): Promise<Removal> {
    const args = { id, count: CANCELLED_AT_ONCE, ...this.engine.newRequest() };
    for (let cancelled = 0, followed: string[] = []; ;) {
      const { hasMore, moved = [], ...step } = await this.engine.run(remove, shard, { ...args, followed });
      cancelled += step.cancelled + (await cancelMovedTasks(this.engine, shard, moved));
      followed = idsOf(moved);
      if (!hasMore) return { outcome: cancelled > 0 ? 'cancelled' : step.outcome, cancelled };
    }
  }

  private async queues(name: string | undefined): Promise<StoredQueue[]> {
    if (name === undefined) return this.engine.queues.list();
    const queue = await this.engine.queues.find(name);
    return queue ? [queue] : [];
  }

  private async shardOf(id: string): Promise<Shard | undefined> {
    return parseId(id)?.kind === 'series' ? (await this.engine.queues.locate(id))?.shard : undefined;
  }
}

function slotAfterPause({ id, rules = '', slot }: { id: string; rules?: string; slot?: string }, now: number) {
  // A series that was over when it was registered never had a slot.
  const anchor = Number(slot) || now;
  try {
    return slotFrom(parseSeriesRules(rules), anchor, Math.max(anchor, now));
  } catch (error) {
    throw error instanceof BrokenInstallation ? error : damaged(id);
  }
}

/** A newline would reach past the name in a label, and half a surrogate pair has no UTF-8. */
function checkPrefix(prefix: unknown): string {
  if (typeof prefix === 'string' && /^[^\p{Cc}\p{Cs}]{0,128}$/u.test(prefix)) return prefix;
  throw invalid('prefix', 'up to 128 printable characters', prefix);
}

function toCursor(place: Place): string {
  return Buffer.from(JSON.stringify(place)).toString('base64url');
}

function parseCursor(cursor: string): Place {
  const place = attempt((): unknown => JSON.parse(Buffer.from(cursor, 'base64url').toString()));
  const [queue, shard, label]: unknown[] = Array.isArray(place) ? place : [];
  if (typeof queue === 'string' && typeof shard === 'number' && typeof label === 'string') return [queue, shard, label];
  throw invalid('cursor', 'the cursor of an earlier page', cursor);
}

function notFound(id: string): DroverError {
  return new DroverError('NOT_FOUND', `There is no schedule ${id}.`);
}

function damaged(id: string): DroverError {
  return new DroverError('CONFLICT', `The record of schedule ${id} is damaged. Register it again, or remove it.`);
}
