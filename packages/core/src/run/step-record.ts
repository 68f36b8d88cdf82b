import type { ErrorRecord } from '../errors/error-record.js';
import type { TraceEntry } from './journal.js';

/** What the header of a run has as its `fingerprint` if the workflow is a function, and so has no nodes. */
export const FUNCTION_FINGERPRINT = 'function';
/** A function's journal has one entry for each step that has settled: this, and then the step's name. */
export const RECORD_PREFIX = 'done:';

export type StepType = 'step' | 'sleep' | 'waitFor' | 'call' | 'fanOut';

/** How one step of a workflow's function has settled. */
export interface StepRecord {
  type: StepType;
  /** The function is given its steps' results in this order. */
  order: number;
  error?: ErrorRecord;
  /** Of a step that failed, for the run's `failure` if the function lets the error out. */
  trace?: TraceEntry;
  /** Of a wait: the signal as it was sent, if its schema changed it. */
  sent?: string;
  /** Of a wait: it has been found not to have lost a race, so it keeps its signal. */
  isKept?: true;
  /** From `encode`. Empty for an error. */
  result: string;
}

/** The result stands on a line of its own, so that it is not escaped a second time. */
export function formatRecord({ order, type, error, trace, sent, isKept, result }: StepRecord): string {
  return `${JSON.stringify({ order, type, error, trace, sent, isKept })}\n${result}`;
}

export function parseRecord(text: string): StepRecord {
  const end = text.indexOf('\n');
  const record: StepRecord = JSON.parse(text.slice(0, end));
  record.result = text.slice(end + 1);
  return record;
}
