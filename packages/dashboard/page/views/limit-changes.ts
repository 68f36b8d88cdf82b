import type { KeyChanges, QueueChanges, QueueReport } from '@drover/admin';
import type { Wire } from '../data/request.js';
import { exactly } from '../format.js';
import type { Answers } from '../parts/dialog.js';

export type Limited = Pick<QueueReport, 'concurrency' | 'rateLimit' | 'overridden'>;

type Settings = Limited & Partial<Pick<QueueReport, 'keep' | 'overriddenKeep'>>;

export const KEPT = ['completed', 'failed'] as const;

const MEBIBYTE = 2 ** 20;

export const inMebibytes = (bytes: number | undefined) =>
  bytes === undefined ? undefined : String(Number((bytes / MEBIBYTE).toFixed(6)));

/** The fields that differ from what the dialog opened with. Only they are sent, so that a colleague's change stands. */
export function edited(opened: Answers, answers: Answers): Answers {
  return Object.fromEntries(Object.entries(answers).filter(([name, text]) => text !== (opened[name] ?? '')));
}

/** What the fields hold at first: only an operator's values. */
export function limitFields({ overridden, concurrency, rateLimit }: Limited): Answers {
  return {
    ...(overridden.includes('concurrency') && { concurrency: String(concurrency ?? '') }),
    ...(overridden.includes('rateLimit') && rateLimit && { max: String(rateLimit.max), per: exactly(rateLimit.per) }),
  };
}

/** Whether a save left all as it was, as when `60s` is typed for `1m`, or a colleague had set the same. */
export function areSameLimits(before: Settings, after: Settings): boolean {
  const textOf = ({ concurrency, rateLimit, overridden, keep, overriddenKeep }: Settings) =>
    JSON.stringify([concurrency, rateLimit, overridden, keep, overriddenKeep]);
  return textOf(before) === textOf(after);
}

export function keepFields({ keep, overriddenKeep = [] }: Wire<QueueReport>): Answers {
  return Object.fromEntries(
    overriddenKeep.flatMap((state) => [
      [`${state}Count`, String(keep[state].count)],
      [`${state}Age`, exactly(keep[state].age)],
      ...(keep[state].bytes === undefined ? [] : [[`${state}Size`, inMebibytes(keep[state].bytes)]]),
    ]),
  );
}

/** A rate limit is stored whole, so its half that was not edited comes from `current`, read at the moment of saving. */
export function toLimitChanges({ concurrency, max, per }: Answers, current: Limited): KeyChanges {
  const changes: KeyChanges = {};
  if (concurrency !== undefined) changes.concurrency = concurrency === '' ? null : Number(concurrency);
  if (max === '') {
    if (per) throw new Error('Give the rate limit as well as its window.');
    changes.rateLimit = null;
  } else if (max !== undefined || per !== undefined) {
    if (per === '') throw new Error('Give the window of the rate limit, or empty both fields to go back to the code.');
    const most = max === undefined ? current.rateLimit?.max : Number(max);
    if (most === undefined) throw new Error('Give the rate limit as well as its window.');
    changes.rateLimit = { max: most, per: per ?? current.rateLimit?.per ?? 1000 };
  }
  return changes;
}

export function toKeepChanges(opened: Answers, edits: Answers): Pick<QueueChanges, 'keep'> {
  const keep: Exclude<QueueChanges['keep'], false | null | undefined> = {};
  for (const state of KEPT) {
    const names = [`${state}Count`, `${state}Age`, `${state}Size`];
    const [count, age, size] = names.map((name) => edits[name]);
    if ([count, age, size].includes('')) {
      if (names.some((name) => edits[name] ?? opened[name])) {
        throw new Error(
          `The number, age and size of ${state} tasks are one setting. Empty all three to go back to the code.`,
        );
      }
      keep[state] = null;
    } else if (count || age || size) {
      keep[state] = {
        ...(count && { count: Number(count) }),
        ...(age && { age }),
        ...(size && { bytes: toBytes(size) }),
      };
    }
  }
  return Object.keys(keep).length > 0 ? { keep } : {};
}

function toBytes(mebibytes: string): number {
  if (!/^\d*\.?\d+$/.test(mebibytes)) throw new Error('Give the size as a number of MiB, such as 500 or 0.5.');
  return Math.round(Number(mebibytes) * MEBIBYTE);
}
