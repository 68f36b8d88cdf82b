import { performance } from 'node:perf_hooks';
import { after, digestOf, DroverError, expectedFor, isPreparedId, parseId, type DequeueOutcome } from '@drover/core';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import { script } from '../scripts/script.js';
import { beforeAnyQueue, shardsFor } from './places.js';

type Fate = 'arrived' | 'forestalled' | 'absent';

const expect = script<Fate | 'has-queue'>('prepared/expect');
const forestall = script<'cancelled' | 'forestalled' | 'arrived' | 'full' | 'has-queue'>('prepared/forestall');

/** In a shard. The records of rolled-back transactions never come, so their ids stay until they lapse. */
export const MAX_FORESTALLED = 250_000;
/** A notice brings the news. Looking again, ever more seldom, covers one that is lost. */
const LOOK_AGAIN = { first: 500, longest: 5000 };

interface Terms {
  /** The longest wait, in milliseconds. The call then rejects with `NOT_FOUND`. */
  patience?: number;
  /** Whether the caller has given up. */
  isOver?: () => boolean;
}

interface IfAbsent {
  /** It is told when the task is absent no longer. */
  client?: string;
  /** Has the record dropped, should it still come. */
  bars?: boolean;
}

/** Deals with prepared tasks whose records may still be in someone's database. */
export class Arrivals {
  /** By id, the functions that have its waiters look again. */
  private readonly waiters = new Map<string, Set<() => void>>();
  private stopListening: (() => void)[] | undefined;
  private isClosed = false;

  constructor(private readonly engine: Engine) {}

  /** Runs `act`, which gives undefined if there is no such task. For a prepared id, it first waits for the task. */
  after<Value>(id: string, act: () => Promise<Value | undefined>, ifForestalled: () => Value, terms: Terms) {
    return isPreparedId(id) ? this.afterPrepared(id, act, ifForestalled, terms) : act();
  }

  /** Runs `cancel`. If that finds no task for a prepared id, its record will be dropped. */
  async cancel(id: string, cancel: () => Promise<DequeueOutcome | undefined>): Promise<DequeueOutcome | undefined> {
    const outcome = await cancel();
    if (outcome || !isPreparedId(id)) return outcome;
    if (expectedFor(id) > 0) return (await this.forestall(id)) ?? cancel();
    // By now it may as well have run and been removed, so it is not said to be cancelled.
    const fate = await this.look(id, { bars: true });
    if (fate === 'arrived') return cancel();
    return fate === 'forestalled' ? 'finished' : undefined;
  }

  /** Whether it is a prepared id whose task is still to come. It only reads. */
  async isExpected(id: string): Promise<boolean> {
    return isPreparedId(id) && expectedFor(id) > 0 && (await this.look(id)) === 'absent';
  }

  close(): void {
    this.isClosed = true;
    this.stopListening?.forEach((stop) => stop());
    this.wakeAll();
  }

  private async afterPrepared<Value>(
    id: string,
    act: () => Promise<Value | undefined>,
    ifForestalled: () => Value,
    terms: Terms,
  ): Promise<Value | undefined> {
    // The wait comes first, since Redis keeps the result only for a waiter that it knows of.
    if (expectedFor(id) > 0) return (await this.wait(id, terms)) === 'forestalled' ? ifForestalled() : act();
    return (await act()) ?? ((await this.look(id)) === 'forestalled' ? ifForestalled() : undefined);
  }

  private async wait(id: string, { patience = Infinity, isOver }: Terms): Promise<Fate> {
    const deadline = performance.now() + patience;
    for (let interval = LOOK_AGAIN.first; ; interval = Math.min(2 * interval, LOOK_AGAIN.longest)) {
      // Set before the look, which a notice can overtake.
      const alarm = this.setAlarm(id, Math.min(interval, expectedFor(id), deadline - performance.now()));
      try {
        const fate = await this.look(id, { client: this.engine.id });
        if (fate !== 'absent' || expectedFor(id) === 0) return fate;
        if (performance.now() >= deadline) throw notYet(id);
        if (!this.isClosed) this.stopListening ??= this.listen();
        if (!this.isClosed) await alarm.rung;
        if (this.isClosed || isOver?.()) throw stopped(id);
      } finally {
        alarm.clear();
      }
    }
  }

  private async look(id: string, ifAbsent: IfAbsent = {}): Promise<Fate> {
    const { engine } = this;
    const args = { id, digest: digestOf(id), ...ifAbsent };
    const shards = await shardsFor(engine, id);
    const fates = await Promise.all(shards.map((shard) => engine.run(expect, shard, args)));
    if (fates.includes('arrived')) return 'arrived';
    if (fates.length > 0 && !fates.includes('absent')) return 'forestalled';
    const early = await engine.run(expect, beforeAnyQueue(engine), { ...args, place: placeOf(id) });
    if (early !== 'has-queue') return early;
    if (shards.length > 0) return 'absent';
    await engine.queues.list();
    return this.look(id, ifAbsent);
  }

  /** Resolves with undefined if the task has arrived. */
  private async forestall(id: string): Promise<DequeueOutcome | undefined> {
    const { engine } = this;
    const shards = await shardsFor(engine, id);
    const args = { id, digest: digestOf(id), limit: MAX_FORESTALLED, ...engine.newRequest() };
    const answers = await Promise.all(shards.map((shard) => engine.run(forestall, shard, args)));
    if (answers.includes('arrived')) {
      const others = shards.filter((_, index) => answers[index] === 'cancelled');
      await Promise.all(
        others.map((shard) => engine.connection.send((client) => client.zrem(redisKey(shard, 'forestalled'), id))),
      );
      return undefined;
    }
    if (answers.includes('full')) throw tooMany(id);
    const isCopy = shards.length > 0;
    const early = await engine.run(forestall, beforeAnyQueue(engine), { ...args, place: placeOf(id), isCopy });
    if (early === 'forestalled') return 'finished';
    if (isCopy) return answers.includes('cancelled') ? 'cancelled' : 'finished';
    if (early === 'full') throw tooMany(id);
    if (early !== 'has-queue') return 'cancelled';
    await engine.queues.list();
    return this.forestall(id);
  }

  private setAlarm(id: string, millis: number): { rung: Promise<void>; clear: () => void } {
    const waiters = this.waiters.get(id) ?? new Set();
    let ring!: () => void;
    const rung = new Promise<void>((resolve) => (ring = resolve));
    const stopTimer = after(Math.max(0, millis), ring);
    this.waiters.set(id, waiters.add(ring));
    const clear = () => {
      stopTimer();
      if (waiters.delete(ring) && waiters.size === 0) this.waiters.delete(id);
    };
    return { rung, clear };
  }

  private listen(): (() => void)[] {
    const { id, notices, connection } = this.engine;
    return [
      notices.listen(id, {
        onNotice: (notice) => notice.type === 'arrival' && this.waiters.get(notice.jobId)?.forEach((ring) => ring()),
        onSubscribed: () => this.wakeAll(),
      }),
      // It may be another server now, which has not heard of every waiter.
      connection.onReady(() => this.wakeAll()),
    ];
  }

  private wakeAll(): void {
    for (const waiters of this.waiters.values()) for (const ring of waiters) ring();
  }
}

function placeOf(id: string): { tag?: string; shard?: number } {
  const parts = parseId(id);
  return { tag: parts?.queueTag, shard: parts?.shard };
}

function notYet(id: string): DroverError {
  const message = `Task ${id} was prepared, but has not reached Redis. Its transaction may be open or rolled back, or its relay may be behind.`;
  return new DroverError('NOT_FOUND', message, { id });
}

function stopped(id: string): DroverError {
  return new DroverError('STOPPED', `The producer was closed while it waited for task ${id} to arrive.`, { id });
}

function tooMany(id: string): DroverError {
  const message = `Task ${id} has not arrived, and Redis already remembers ${MAX_FORESTALLED} others that were dequeued before they did. It was not dequeued.`;
  return new DroverError('TOO_LARGE', message, { id });
}
