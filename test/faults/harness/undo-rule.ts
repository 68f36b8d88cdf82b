import { UNDOS } from './workload.js';

/** What Redis keeps of a workflow run that did not complete. */
export interface End {
  state: 'failed' | 'cancelled';
  notUndone: string[];
  /** Of its error. */
  code?: unknown;
}

export interface Effect {
  step: string;
  ticket: string;
}

/** Whether a run completed. Retention may have removed its `end`, so its effects must say so too. */
export const hasCompleted = (effects: Effect[], end: End | undefined) =>
  !end && effects.some(isLast) && !effects.some(isUndo);

/** The effects of an ended run that are not part of its completion, not undone, and not listed in `notUndone`. */
export function leftStanding<One extends Effect>(effects: One[], end: End | undefined): One[] {
  const completedWith = hasCompleted(effects, end) ? effects.findLast(isLast)?.ticket : undefined;
  return effects.filter(
    ({ step, ticket }) =>
      step in UNDOS &&
      ticket !== completedWith &&
      !effects.some((other) => other.step === UNDOS[step] && other.ticket === ticket) &&
      !end?.notUndone.some((line) => line.includes(step)),
  );
}

export const isUndo = ({ step }: Effect) => Object.values(UNDOS).includes(step);
const isLast = ({ step }: Effect) => step === 'confirm';
