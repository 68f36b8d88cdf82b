import type { KeyChanges, QueueChanges, QueueReport } from '@drover/admin';
import { exactly } from '../format.js';
import type { Answers } from '../parts/dialog.js';

export type Limited = Pick<QueueReport, 'concurrency' | 'rateLimit' | 'overridden'>;

export const KEPT = ['completed', 'failed'] as const;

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

export function keepFields({ keep, overriddenKeep = [] }: QueueReport): Answers {
  return Object.fromEntries(
    overriddenKeep.flatMap((state) => [
      [`${state}Count`, String(keep[state].count)],
      [`${state}Age`, exactly(keep[state].age)],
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

export function toKeepChanges(edits: Answers): Pick<QueueChanges, 'keep'> {
  const keep: Exclude<QueueChanges['keep'], false | null | undefined> = {};
  for (const state of KEPT) {
    const [count, age] = [edits[`${state}Count`], edits[`${state}Age`]];
    if (count === '' && age === '') keep[state] = null;
    else if (count === '' || age === '') {
      throw new Error(`The number and the age of ${state} tasks are one setting. Empty both to go back to the code.`);
    } else if (count || age) keep[state] = { ...(count && { count: Number(count) }), ...(age && { age }) };
  }
  return Object.keys(keep).length > 0 ? { keep } : {};
}
