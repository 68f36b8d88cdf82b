import {
  definedIn,
  type ErrorRecord,
  type HistoryEntry,
  type Meta,
  type StoredWait,
  type TaskInfo,
  type TaskState,
  type TraceEntry,
} from '@drover/core';
import { Viewer } from '../encryption/viewer.js';
import type { Engine } from '../engine.js';
import { indexOfChild } from '../fan-out/child-ids.js';
import { priorityFrom, splitGroupedKey } from '../enqueue/new-task.js';
import { publicId, type TaskAddress } from '../layout/shards.js';
import { readStamp } from '../runs/log-lines.js';
import { describeWaits } from '../runs/waits.js';
import { script } from '../scripts/script.js';
import { showEdits } from './edits.js';
import { readOptions } from './stored-options.js';

/** The JSON in a task's `d.links`. */
export interface Links {
  key?: string;
  rawKey?: string;
  /** Its input has been replaced, so the `rawKey` may be that of an old one. */
  edited?: true;
  unique?: string;
  keepResult?: number;
  /** The `keepResult` is not the caller's: see CHILD_LINKS. */
  standIn?: true;
  expires?: number;
  series?: string;
  parent?: { id: string; call: string };
}

// prettier-ignore
const FIELDS = [
  'name', 'data', 'opts', 'timestamp', 'priority', 'atm', 'progress', 'returnvalue', 'failedReason', 'stacktrace',
  'processedOn', 'finishedOn', 'pb', 'd.error', 'd.links', 'd.cancel', 'd.version', 'd.position', 'd.attention',
  'd.history', 'd.stdout', 'd.stderr', 'd.began', 'd.fanOut', 'd.edits',
] as const;

type Fields = Partial<Record<(typeof FIELDS)[number], string>>;

interface RawTask {
  state: TaskState;
  due?: number;
  overdue?: boolean;
  values: (string | false)[];
  logs?: string[];
  trace?: string[];
  waits?: string;
  fanOut?: string;
  now: number;
}

const read = script<RawTask | false>('tasks/read');
const expire = script('tasks/expire');

/** A damaged field is left out, not thrown. */
export async function readTask(engine: Engine, address: TaskAddress): Promise<TaskInfo | undefined> {
  const { shard, jobId: id } = address;
  const readRaw = () => engine.run(read, shard, { id, fields: FIELDS });
  let raw = await readRaw();
  if (raw && raw.overdue && raw.state === 'waiting') {
    await engine.run(expire, shard, { id });
    raw = await readRaw();
  }
  if (!raw) return undefined;
  const info = toTaskInfo(new Viewer(engine.cipher), address, raw);
  // A suspended run has a wait. If none is stored, it was suspended by a release that stored none.
  if (info.version === undefined || (info.state === 'suspended' && !raw.waits)) return info;
  const run = { id: info.id, enqueuedAt: info.enqueuedAt.getTime() };
  return {
    ...info,
    waitingFor: await describeWaits(engine, run, info.finishedAt ? [] : parseWaits(raw.waits), raw.now),
  };
}

function parseWaits(json: string | undefined): StoredWait[] {
  return attempt(() => parseJson<StoredWait[]>(json)?.filter(({ path }) => typeof path === 'string')) ?? [];
}

/** Ours if it still stands; a stock worker writes only a reason and a stack. */
export function storedError(
  ours: string | undefined,
  reason: string | undefined,
  stacks?: string,
): ErrorRecord | undefined {
  const record = parseJson<ErrorRecord>(ours);
  if (reason === undefined || record?.message === reason) return record;
  const stack = attempt(() => parseJson<string[]>(stacks)?.at(-1));
  return { name: 'Error', message: reason, ...(stack && { stack }) };
}

function toTaskInfo(
  viewer: Viewer,
  address: TaskAddress,
  { state, due, values, logs = [], trace = [], fanOut }: RawTask,
): TaskInfo {
  const fields: Fields = Object.fromEntries(
    values.flatMap((value, index) => (value === false ? [] : [[FIELDS[index], value]])),
  );
  const links = parseJson<Links>(fields['d.links']) ?? {};
  const notUndone = attempt(() => parseJson<string[]>(fields['d.attention'])?.map((line) => viewer.text(line)));
  const error =
    state === 'completed' ? undefined : storedError(fields['d.error'], fields.failedReason, fields.stacktrace);
  const isWorkflow = fields['d.version'] !== undefined;
  const logLines = logs.map(readStamp).map((line) => ({ ...line, text: viewer.text(line.text) }));
  const setbacks = attempt(() =>
    parseJson<HistoryEntry[]>(fields['d.history'])?.map((entry) => ({
      ...viewer.errorIn(entry),
      at: new Date(entry.at),
    })),
  );
  const edits = attempt(() => showEdits(viewer, parseJson(fields['d.edits']) ?? []));

  const info: TaskInfo = {
    id: publicId(address),
    task: fields.name ?? '',
    queue: address.shard.queue,
    state,
    input: attempt(() => viewer.value('input', fields.data)),
    meta: attempt(() => viewer.value('meta', readOptions(fields.opts ?? '{}', false).meta) as Meta | undefined) ?? {},
    priority: priorityFrom(fields.priority),
    key: keyIn(links),
    attempts: Number(fields.atm) || 0,
    progress: attempt(() => viewer.value('progress', fields.progress)),
    result: state === 'completed' ? attempt(() => viewer.value('result', fields.returnvalue)) : undefined,
    error: attempt(() => viewer.error(error)),
    history: edits?.length ? [...(setbacks ?? []), ...edits].sort((a, b) => +a.at - +b.at) : (setbacks ?? []),
    logs: logLines.map(({ text }) => text),
    logLines: logLines.length > 0 ? logLines : undefined,
    stdout: fields['d.stdout'] && viewer.printed(fields['d.stdout']),
    stderr: fields['d.stderr'] && viewer.printed(fields['d.stderr']),
    node: fields.pb,
    cancelling: fields['d.cancel'] !== undefined && fields.finishedOn === undefined ? true : undefined,
    enqueuedAt: new Date(Number(fields.timestamp)),
    startedAt: startOf(fields.processedOn, fields['d.began']),
    finishedAt: toDate(fields.finishedOn),
    nextRunAt: toDate(due),
    seriesId: links.series,
    parentId: links.parent?.id ?? fanOut,
    childIndex: fanOut ? indexOfChild(address.jobId) : undefined,
    fanOut: fields['d.fanOut'] === undefined ? undefined : { writing: false },
    version: isWorkflow ? Number(fields['d.version']) : undefined,
    position: parseJson<string[]>(fields['d.position']),
    trace: isWorkflow ? showTrace(viewer, trace) : undefined,
    needsAttention: isWorkflow ? notUndone !== undefined : undefined,
    notUndone,
  };
  return { ...definedIn(info), input: info.input, ...viewer.marks } as TaskInfo;
}

/** A damaged entry is left out. */
export function showTrace(viewer: Viewer, trace: string[]): TraceEntry[] {
  return trace.flatMap((entry) => attempt(() => viewer.errorIn(JSON.parse(entry) as TraceEntry)) ?? []);
}

/** The task's key as its caller gave it, without its group. */
export function keyIn({ key, rawKey }: Links): string | undefined {
  return typeof key === 'string' ? splitGroupedKey(key).key : rawKey;
}

/** BullMQ's time is that of a workflow run's latest turn. A retry removes it, and the task has no start until the next. */
export function startOf(processedOn: string | undefined, began: string | undefined): Date | undefined {
  return toDate(processedOn && (began ?? processedOn));
}

export function toDate(millis: string | number | undefined): Date | undefined {
  return Number.isFinite(Number(millis)) ? new Date(Number(millis)) : undefined;
}

export function parseJson<Value>(text: string | undefined): Value | undefined {
  return text ? attempt(() => (JSON.parse(text) as Value | null) ?? undefined) : undefined;
}

/** For what may be damaged: undefined if `work` throws. */
export function attempt<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
