import { FUNCTION_FINGERPRINT, parseRecord } from '@drover/core';
import type { RunFailure, StepRecord, TaskState, TraceEntry, Unopened, UnopenedMarks } from '@drover/core';
import { maySeeSealed, Viewer } from '../encryption/viewer.js';
import type { Engine } from '../engine.js';
import type { TaskAddress } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { attempt, parseJson, showTrace } from '../tasks/task-reader.js';

/** Where in a run's trace an operator retried it. See runs/lua/retry-step.lua. */
export interface RetryMark {
  /** How many entries the run had written. */
  traced: number;
  /** The header's count at that time. It is higher once a worker has acted on the retry. */
  retries: number;
  /** If the run went on at its step: when that had failed, or 0 if no step did. Without it the run started over. */
  failedAt?: number;
}

export interface RunRecord {
  isFunction: boolean;
  /** The latest of the `traced` entries. */
  trace: TraceEntry[];
  traced: number;
  marks: RetryMark[];
  failure?: RunFailure;
  /** Of a function that has gone on at its step: the traced steps that are not settled, or are about to be forgotten. */
  unsettled?: Set<string>;
  /** Of nodes: the bytes of the data's snapshot. The changes since never outweigh it by much. */
  dataSize?: number;
  /** Why a failed run cannot go on at its step. */
  refusal?: string;
  /** Of its errors. */
  unopened: UnopenedMarks;
}

interface RawRun {
  state: TaskState;
  trace?: string[];
  traced: number;
  header?: string;
  failure?: string;
  marks?: string;
  refusal?: string;
  unrecorded: number[];
  dataSize: number;
}

const run = script<RawRun | false>('admin/read-run');
const steps = script<(string | number | false)[]>('admin/read-steps');

/** Undefined unless the task is a workflow run that has begun. A damaged field is left out, not thrown. */
export async function readRun(engine: Engine, address: TaskAddress): Promise<RunRecord | undefined> {
  const first = await readOnce(engine, address);
  if (!first?.isFunction || first.marks.every(({ failedAt }) => failedAt === undefined)) return first;
  // With the trace again, or a step that has just settled would seem to have kept its old outcome.
  return readOnce(engine, address, [...new Set(first.trace.map(({ path }) => path))]);
}

async function readOnce(
  engine: Engine,
  { shard, jobId }: TaskAddress,
  names?: string[],
): Promise<RunRecord | undefined> {
  const raw = await engine.run(run, shard, { id: jobId, names });
  if (!raw) return undefined;
  const { state, trace = [], traced, refusal } = raw;
  const header = parseJson<{ fingerprint: string; retries: number }>(raw.header);
  const stored = parseJson<RetryMark[]>(raw.marks);
  const marks = Array.isArray(stored) ? stored : [];
  const isPending = (mark: RetryMark | undefined) => mark !== undefined && mark.retries === header?.retries;
  // It has ended again before a worker could act on its retry, so it is as it was.
  if (isPending(marks.at(-1)) && (state === 'failed' || state === 'cancelled')) marks.pop();
  const viewer = new Viewer(engine.cipher);
  const [failure, awaitsWorker] = [attempt(() => showFailure(viewer, raw.failure)), isPending(marks.at(-1))];
  const unsettled = names && new Set(raw.unrecorded.map((index) => names[index] as string));
  if (awaitsWorker && failure?.at) unsettled?.add(failure.at.path);
  return {
    isFunction: header?.fingerprint === FUNCTION_FINGERPRINT,
    trace: showTrace(viewer, trace),
    traced,
    marks,
    failure: awaitsWorker ? undefined : failure,
    unsettled,
    dataSize: raw.dataSize || undefined,
    refusal,
    unopened: viewer.marks,
  };
}

function showFailure(viewer: Viewer, json: string | undefined): RunFailure | undefined {
  const failure = parseJson<RunFailure>(json);
  const { at, undo } = failure ?? {};
  return failure && { ...failure, at: at && viewer.errorIn(at), undo: undo && viewer.errorIn(undo) };
}

/**
 * For each of a function's steps: its record, the size in bytes of one that is past the limits, why it cannot be opened, or
 * undefined. With `strict` it throws in place of saying why.
 */
export async function readStepRecords(
  engine: Engine,
  { shard, jobId }: TaskAddress,
  names: string[],
  { maxEach = Number.MAX_SAFE_INTEGER, maxTotal = Number.MAX_SAFE_INTEGER, strict = false } = {},
): Promise<(StepRecord | number | Unopened | undefined)[]> {
  if (names.length === 0) return [];
  const records = await engine.run(steps, shard, {
    id: jobId,
    names,
    maxEach,
    maxTotal,
    maySeal: maySeeSealed(engine),
  });
  return records.map((stored) => {
    if (typeof stored !== 'string') return stored || undefined;
    const viewer = new Viewer(engine.cipher);
    const text = strict ? engine.cipher.open(stored) : viewer.open(stored);
    return viewer.unopened ?? attempt(() => parseRecord(text));
  });
}
