import { styleText } from 'node:util';
import { DAY, formatDuration } from '@drover/core';

export type Style = Extract<Parameters<typeof styleText>[0], string>;

/** What a terminal would obey rather than show: control characters, and those that reorder or break a line. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Users' text as one line that a terminal shows as it is. The escapes are JSON's, so JSON stays valid. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) =>
    character < ' '
      ? JSON.stringify(character).slice(1, -1)
      : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Like `printable`, but line breaks and tabs stay. */
export function printableLines(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(/[^\n\t]+/g, printable);
}

export function paint(style: Style | undefined, text: string, stream: { isTTY?: boolean } = process.stdout): string {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const wanted = FORCE_COLOR ? FORCE_COLOR !== '0' : stream.isTTY && !NO_COLOR && TERM !== 'dumb';
  return style && wanted ? styleText(style, text, { validateStream: false }) : text;
}

const numbers = new Intl.NumberFormat('en-US');

export function formatNumber(value: number): string {
  return numbers.format(value);
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${formatNumber(count)} ${count === 1 ? noun : nouns}`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}

const HOUR = 3_600_000;

/** A length of time to the precision that a glance needs: `850ms`, `42s`, `3m12s`, `2d4h`. */
export function formatSpan(millis: number): string {
  if (millis < 1000) return `${Math.round(millis)}ms`;
  const precision = millis >= DAY ? HOUR : millis >= HOUR ? 60_000 : 1000;
  return formatDuration(millis - (millis % precision));
}

export function formatRelative(moment: Date): string {
  const ahead = moment.getTime() - Date.now();
  return ahead > 0 ? `in ${formatSpan(ahead)}` : `${formatSpan(-ahead)} ago`;
}
