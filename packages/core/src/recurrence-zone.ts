export const DAY = 86_400_000;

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
