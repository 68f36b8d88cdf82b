import { definedIn, type TraceEntry } from '@drover/core';
import type { RetryMark, RunRecord } from '@drover/engine/admin';
import type { RunTimeline, TimelineStep } from '../api/workflows.js';

/** Gathers a run's trace by step, and tells what counts now from what a retry has set aside. */
export function toTimeline(run: RunRecord): RunTimeline {
  const { isFunction, trace, traced, marks, failure, unsettled, dataSize, refusal } = run;
  const omitted = traced - trace.length;
  const steps = new Steps();
  const ahead = [...marks];
  const passMarks = (upTo: number) => {
    while (ahead[0] && ahead[0].traced <= upTo) steps.setAside(ahead.shift() as RetryMark, unsettled);
  };

  passMarks(omitted);
  const { at, undo } = failure ?? {};
  for (const kept of [at, undo]) if (kept && !trace.some((entry) => isSame(entry, kept))) steps.add(kept);
  for (const [index, entry] of trace.entries()) {
    steps.add(entry);
    passMarks(omitted + index + 1);
  }

  const inOrder = (list: TimelineStep[]) => (isFunction ? list : blocksFirst(list)).toSorted(byStart);
  return definedIn({
    form: isFunction ? 'function' : 'nodes',
    steps: inOrder([...steps.present.values()]),
    earlier: inOrder(steps.earlier),
    traced,
    omitted,
    dataSize,
    failedAt: at && steps.present.has(at.path) ? at.path : undefined,
    retryStepRefusal: refusal,
  }) as RunTimeline;
}

class Steps {
  /** By path. */
  readonly present = new Map<string, TimelineStep>();
  readonly earlier: TimelineStep[] = [];

  add(entry: TraceEntry): void {
    const step = this.present.get(entry.path);
    if (isOfUndo(entry)) {
      const { status, finishedAt, attempts, error } = entry;
      const undo = definedIn({ finishedAt, attempts, error }) as NonNullable<TimelineStep['undo']>;
      this.present.set(entry.path, { ...(step && !isOfUndo(step) ? step : entry), undo: { ...undo, status } });
      return;
    }
    // A path that has ended comes again only after a retry.
    const before = step?.status === 'retrying' && !step.undo ? step : undefined;
    if (step && !before) this.retire(step);
    this.present.set(entry.path, {
      ...entry,
      startedAt: Math.min(entry.startedAt, before?.startedAt ?? Infinity),
      ...(before?.error && { setbacks: [...(before.setbacks ?? []), before.error] }),
    });
  }

  /** A run that goes on keeps its finished steps, and the failures that it had caught and left behind. */
  setAside({ failedAt }: RetryMark, unsettled: RunRecord['unsettled']): void {
    for (const step of this.present.values()) {
      const stands = failedAt !== undefined && (unsettled ? !unsettled.has(step.path) : nodeStands(step, failedAt));
      if (!stands) this.retire(step);
    }
  }

  private retire(step: TimelineStep): void {
    this.present.delete(step.path);
    this.earlier.push(step);
  }
}

/** Unlike a function's step, a node leaves no record to go by. */
function nodeStands({ status, finishedAt, undo }: TimelineStep, failedAt: number): boolean {
  if ((undo?.finishedAt ?? finishedAt) < failedAt) return true;
  // If no step failed the run, any that failed was caught.
  return !undo && (status === 'completed' || (status === 'failed' && failedAt === 0));
}

const isSame = (one: TraceEntry, other: TraceEntry) =>
  one.path === other.path && one.status === other.status && one.finishedAt === other.finishedAt;

const isOfUndo = ({ type, status }: TraceEntry) => type === 'undo' || status === 'undone' || status === 'undo-failed';

const byStart = (one: TimelineStep, other: TimelineStep) => one.startedAt - other.startedAt;

/** A block is traced when it ends, after the nodes inside it, which may have started in the same millisecond. */
function blocksFirst(steps: TimelineStep[]): TimelineStep[] {
  const firstSeen = new Map<string, number>();
  for (const [index, { path }] of steps.entries()) {
    for (const end of path.matchAll(/[/[]|$/g)) {
      const block = path.slice(0, end.index);
      if (!firstSeen.has(block)) firstSeen.set(block, index);
    }
  }
  const placeOf = ({ path }: TimelineStep) => firstSeen.get(path) ?? 0;
  return steps.toSorted((one, other) => placeOf(one) - placeOf(other) || one.path.length - other.path.length);
}
