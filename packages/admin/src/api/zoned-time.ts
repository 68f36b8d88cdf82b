export interface ZonedTime {
  /** `2030-01-31 09:00:00` */
  local: string;
  zone: string;
  /** `+01:00`. It tells apart the two of an hour that the clocks repeat. */
  offset: string;
}

const formats = new Map<string, Intl.DateTimeFormat>();

/** A moment as the clocks of a schedule's zone show it. An interval has no zone, and is given in UTC. */
export function inZone(moment: Date | string, timezone = 'UTC'): ZonedTime {
  const format = formatFor(timezone);
  if (!format) return inZone(moment);
  const parts = Object.fromEntries(format.formatToParts(new Date(moment)).map(({ type, value }) => [type, value]));
  const { year, month, day, hour, minute, second, timeZoneName = '' } = parts;
  const offset = timeZoneName.replace('GMT', '') || '+00:00';
  return { local: `${year}-${month}-${day} ${hour}:${minute}:${second}`, zone: timezone, offset };
}

function formatFor(timeZone: string): Intl.DateTimeFormat | undefined {
  try {
    const format =
      formats.get(timeZone) ??
      new Intl.DateTimeFormat('en', {
        timeZone,
        year: 'numeric',
        month: '2-digit',
        day: '2-digit',
        hour: '2-digit',
        minute: '2-digit',
        second: '2-digit',
        hourCycle: 'h23',
        timeZoneName: 'longOffset',
      });
    formats.set(timeZone, format);
    return format;
  } catch (error) {
    // A browser may know fewer zones than the process that registered it.
    if (timeZone === 'UTC') throw error;
    return undefined;
  }
}
