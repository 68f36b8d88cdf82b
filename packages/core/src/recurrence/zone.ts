import { DAY } from '../data/duration.js';

/** A span of time over which a zone's clocks do one thing. Offsets are milliseconds ahead of UTC. */
export interface Stretch {
  end: number;
  offset: number;
  /** Right after a change, for as long as the clocks jumped: the offset before it. */
  formerOffset?: number;
}

/** A UTC day's offset at its start and end, and the moment between them at which it changed. */
interface ZoneDay {
  before: number;
  after: number;
  changeAt: number;
}

/** The names in the IANA database that have no area before them. */
const BARE_NAMES = `CET CST6CDT Cuba EET EST EST5EDT Egypt Eire GB GB-Eire GMT GMT+0 GMT-0 GMT0 Greenwich HST Hongkong
  Iceland Iran Israel Jamaica Japan Kwajalein Libya MET MST MST7MDT NZ NZ-CHAT Navajo PRC PST8PDT Poland Portugal ROC ROK
  Singapore Turkey UCT UTC Universal W-SU WET Zulu`
  .toLowerCase()
  .split(/\s+/);
const ONLY_IN_ICU = /^(SystemV\/.*|US\/Pacific-New|Canada\/East-Saskatchewan|Etc\/Unknown)$/i;

/** `Intl` takes more than IANA's names: Java's abbreviations, by which BST is Dhaka, and in some versions offsets. */
export function isIanaZone(name: string): boolean {
  if (!/^[\w+/-]+$/.test(name)) return false;
  if (name.includes('/') ? ONLY_IN_ICU.test(name) : !BARE_NAMES.includes(name.toLowerCase())) return false;
  try {
    return Boolean(Zone.named(name));
  } catch (error) {
    // Any other error says that this Node knows no zones at all.
    if ((error as Error).name !== 'RangeError') throw error;
    return false;
  }
}

const MAX_DAYS_KEPT = 1000;
const zones = new Map<string, Zone>();

/** An IANA time zone's offsets. `Intl` is slow, so it is asked about each day only once. */
export class Zone {
  private readonly format: Intl.DateTimeFormat | undefined;
  private readonly days = new Map<number, ZoneDay>();

  /** Throws a RangeError if there is no such zone. */
  static named(name: string): Zone {
    const zone = zones.get(name.toLowerCase()) ?? new Zone(name);
    zones.set(name.toLowerCase(), zone);
    return zone;
  }

  private constructor(timeZone: string) {
    if (timeZone !== 'UTC') this.format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  }

  /** The stretch from `moment` on. It may end early, at midnight UTC. */
  stretchFrom(moment: number): Stretch {
    const index = Math.floor(moment / DAY);
    const today = this.day(index);
    for (const { before, after, changeAt } of [this.day(index - 1), today]) {
      const end = changeAt + Math.abs(after - before);
      if (moment >= changeAt && moment < end) return { end, offset: after, formerOffset: before };
    }
    return moment < today.changeAt
      ? { end: today.changeAt, offset: today.before }
      : { end: (index + 1) * DAY, offset: today.after };
  }

  private day(index: number): ZoneDay {
    const known = this.days.get(index);
    if (known) return known;
    let [early, changeAt] = [index * DAY, (index + 1) * DAY];
    const [before, after] = [this.offsetAt(early), this.offsetAt(changeAt)];
    while (before !== after && changeAt - early > 1) {
      const middle = Math.floor((early + changeAt) / 2);
      if (this.offsetAt(middle) === before) early = middle;
      else changeAt = middle;
    }
    if (this.days.size >= MAX_DAYS_KEPT) this.days.clear();
    const day = { before, after, changeAt };
    this.days.set(index, day);
    return day;
  }

  private offsetAt(moment: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(this.format?.format(moment) ?? '') ?? [];
    return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  }
}
