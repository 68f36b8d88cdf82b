/** One field of a cron expression. `size` is the number of values after which it comes round. */
export interface FieldKind {
  name: string;
  min: number;
  max: number;
  size: number;
  /** The words for its values, from `min` on. */
  words?: string[];
  /** What it may hold beside numbers, where it is a day. */
  special?: RegExp;
}

export interface Field {
  /** Ascending, and each once. */
  values: number[];
  /** `L`, `5L` or `1#2`. */
  specials: string[];
  isFull: boolean;
}

const MONTHS = 'JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC'.split(' ');
const WEEKDAYS = 'SUN MON TUE WED THU FRI SAT'.split(' ');

export const SECOND: FieldKind = { name: 'second', min: 0, max: 59, size: 60 };
export const MINUTE: FieldKind = { name: 'minute', min: 0, max: 59, size: 60 };
export const HOUR: FieldKind = { name: 'hour', min: 0, max: 23, size: 24 };
export const MONTH_DAY: FieldKind = { name: 'day of month', min: 1, max: 31, size: 31, special: /^()(L)$/ };
export const MONTH: FieldKind = { name: 'month', min: 1, max: 12, size: 12, words: MONTHS };
/** Sunday is both 0 and 7. */
export const WEEKDAY: FieldKind = {
  name: 'day of week',
  min: 0,
  max: 7,
  size: 7,
  words: WEEKDAYS,
  special: /^(\d+|[A-Z]{3})(L|#[1-5])$/,
};

const TERM = /^(?:([*?])|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/;

/** Throws a plain error that says what is wrong with the field. */
export function readField(text: string, kind: FieldKind): Field {
  const terms = text.toUpperCase().split(',');
  if (text.includes('#') && terms.length > 1) throw new Error('a day with # cannot be part of a list');
  const [values, specials] = [new Set<number>(), new Set<string>()];
  for (const term of terms) {
    const [, day, mark] = kind.special?.exec(term) ?? [];
    if (mark) specials.add(`${day && toValue(day, kind) % kind.size}${mark}`);
    else for (const value of readTerm(term, kind)) values.add(kind.min + ((value - kind.min) % kind.size));
  }
  return { values: [...values].sort((a, b) => a - b), specials: [...specials], isFull: values.size === kind.size };
}

/** The values of a range that wraps go on past the field's end. */
function readTerm(term: string, kind: FieldKind): number[] {
  const [isTerm, wildcard, from, to, stepText] = TERM.exec(term) ?? [];
  if (!isTerm) throw new Error(`the ${kind.name} cannot be "${term}"`);
  if (wildcard === '?' && !kind.special) {
    // An expression from AWS ends in a year. Read as starting with a second, it would have its ? in the month.
    throw new Error(
      `? is only for a day, not the ${kind.name}; of six fields the first is the second, and none a year`,
    );
  }
  const first = from === undefined ? kind.min : toValue(from, kind);
  const end = to !== undefined ? toValue(to, kind) : wildcard || stepText ? kind.max : first;
  const last = end < first ? end + kind.size : end;
  const step = Number(stepText ?? 1);
  if (stepText) checkStep(term, kind, step, last - first, end < first);
  return Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, index) => first + index * step);
}

function checkStep(term: string, kind: FieldKind, step: number, span: number, wraps: boolean): void {
  if (step === 0) throw new Error(`the step of "${term}" is 0`);
  if (wraps && kind === MONTH_DAY && step > 1) {
    throw new Error(`"${term}" steps over the end of the month, whose length varies; list the days`);
  }
  // A step of the field's whole size comes round to the same value, which is just what it says.
  if (step > kind.size || (step > Math.max(span, 1) && step < kind.size)) {
    const advice = `for a steady pace use an interval, such as every: '90m'`;
    throw new Error(`the step of "${term}" is never taken, because it goes past the last ${kind.name}; ${advice}`);
  }
}

function toValue(text: string, { name, min, max, words = [] }: FieldKind): number {
  const value = /^\d+$/.test(text) ? Number(text) : min + words.indexOf(text);
  if (value >= min && value <= max) return value;
  if (text === 'H') throw new Error('H is not supported');
  const named = words.length > 0 ? ` or ${words[0]} to ${words.at(-1)}` : '';
  throw new Error(`the ${name} is ${min} to ${max}${named}, not ${text}`);
}
