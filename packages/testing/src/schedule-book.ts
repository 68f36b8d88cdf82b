import { firstSlot, startsNow, timetableOf } from '@drover/core';
import type { Engine, Shard } from '@drover/engine';
import { fireEarly, readLiveSchedules, type LiveSchedule } from '@drover/engine/skipping';

interface Entry {
  stored: LiveSchedule;
  /** Its next slot on the test's clock. Redis, which registers and resumes by its own, may have an earlier one. */
  slot: number;
  /** When it was last fired. A slot that is no later than that waits for an earlier run to end. */
  firedAt: number;
}

/** Where a test's schedules stand on its clock. It takes the place of the leader, and is never late. */
export class ScheduleBook {
  private entries = new Map<string, Entry>();

  constructor(private readonly engine: Engine) {}

  /** Call it before every change of `lead`: what is new was then registered under that lead. */
  async read(shards: Shard[], lead: number): Promise<void> {
    const live = (await Promise.all(shards.map((shard) => readLiveSchedules(this.engine, shard)))).flat();
    const entries: typeof this.entries = new Map();
    for (const stored of live) {
      const known = this.entries.get(stored.id);
      const entry =
        known && !isRetimed(known.stored, stored)
          ? { ...known, stored, slot: Math.max(known.slot, stored.slot) }
          : { stored, slot: firstSlotUnder(lead, stored), firedAt: 0 };
      entries.set(stored.id, entry);
    }
    this.entries = entries;
  }

  /** When one has a slot next. One that has been taken past its `endAt` is due to be ended. */
  get nextDueAt(): number {
    return this.running.reduce((first, entry) => (isInLine(entry) ? first : Math.min(first, dueAtOf(entry))), Infinity);
  }

  /** How many slots each has up to `moment`, most first. */
  countSlots(moment: number): { label: string; slots: number }[] {
    const counted = this.running.map(({ slot, stored: { label, rules, runs } }) => {
      const slots = timetableOf(rules, slot).count(slot, Math.min(moment, rules.endAt ?? moment) + 1);
      return { label, slots: Math.min(slots, (rules.limit ?? Infinity) - runs) };
    });
    return counted.sort((a, b) => b.slots - a.slots);
  }

  /** Fires the slots that are due by `moment`. */
  async fire(moment: number): Promise<void> {
    await this.step(moment, (entry) => dueAtOf(entry) <= moment);
  }

  /** Fires the slots that waited for an earlier run, if that has ended. Returns whether there was one. */
  async fireThoseInLine(): Promise<boolean> {
    const moment = this.running.reduce((last, { firedAt }) => Math.max(last, firedAt), 0);
    return (await this.step(moment, isInLine)) > 0;
  }

  /** Drops the slots up to `moment`, of every schedule or of the paused ones. */
  passOver(moment: number, which: 'all' | 'paused'): void {
    for (const entry of this.entries.values()) {
      const { rules, paused } = entry.stored;
      if (entry.slot > moment || !(paused || which === 'all')) continue;
      entry.slot = timetableOf(rules, entry.slot).first(moment + 1);
    }
  }

  /** Tells Redis the slots that only this book has, so that `nextRunAt` is true. */
  async store(): Promise<void> {
    await this.step(0, ({ slot, stored }) => slot !== stored.slot);
  }

  private get running(): Entry[] {
    return [...this.entries.values()].filter(({ stored }) => !stored.paused);
  }

  private async step(moment: number, isChosen: (entry: Entry) => boolean): Promise<number> {
    const chosen = this.running.filter(isChosen);
    let made = 0;
    for (const shard of new Set(chosen.map(({ stored }) => stored.shard))) {
      const own = chosen.filter(({ stored }) => stored.shard === shard);
      made += await fireEarly(this.engine, shard, new Map(own.map(({ stored, slot }) => [stored.id, slot])), moment);
    }
    for (const entry of chosen) entry.firedAt = Math.max(entry.firedAt, moment);
    return made;
  }
}

const isInLine = ({ slot, firedAt }: Entry) => slot <= firedAt;
const dueAtOf = ({ slot, stored: { rules } }: Entry) => Math.min(slot, rules.endAt ?? slot);

/** A `startAt` of "now" differs at every registration, and moves nothing. */
function isRetimed(before: LiveSchedule, after: LiveSchedule): boolean {
  const hasNewStart = before.rules.startAt !== after.rules.startAt && !startsNow(after.rules, after.changedAt);
  return before.timing !== after.timing || hasNewStart;
}

/** The first slot that it would have had, had Redis been `lead` ahead when it was registered. */
function firstSlotUnder(lead: number, { rules, slot, changedAt }: LiveSchedule): number {
  if (lead === 0) return slot;
  const countsFromNow = rules.startAt === undefined || startsNow(rules, changedAt);
  if (rules.every !== undefined && countsFromNow) return slot + lead;
  return firstSlot({ ...rules, endAt: undefined }, changedAt + lead) ?? slot;
}
