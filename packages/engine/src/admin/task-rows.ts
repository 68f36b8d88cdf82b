import { decode, type Cipher, type ErrorRecord, type FanOutCounts, type TaskState, type Unopened } from '@drover/core';
import { Viewer, withoutStacks } from '../encryption/viewer.js';
import type { Engine } from '../engine.js';
import { priorityFrom } from '../enqueue/new-task.js';
import { publicId, type Shard, type TaskAddress } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { readOptions } from '../tasks/stored-options.js';
import { attempt, keyIn, parseJson, startOf, storedError, toDate, type Links } from '../tasks/task-reader.js';

/** What a search can see of a task. Unlike a `TaskInfo` it is small, whatever the task's result or input. */
export interface TaskRow {
  address: TaskAddress;
  id: string;
  task: string;
  queue: string;
  state: TaskState;
  priority: number;
  key?: string;
  attempts: number;
  node?: string;
  cancelling: boolean;
  /** Of a workflow run that has begun. */
  version?: number;
  needsAttention: boolean;
  /** The workflow run that called it. */
  parentId?: string;
  /** The schedule that made it. */
  seriesId?: string;
  /** Of a fan-out. */
  counts?: FanOutCounts;
  /** Of a failed workflow run, with `judgesRuns`. */
  canRetryStep?: boolean;
  /** A BullMQ job scheduler made it, and makes the next when this one starts or is taken out. */
  repeats: boolean;
  enqueuedAt: Date;
  startedAt?: Date;
  /** When a worker last took it. For a workflow run, that is the start of its latest turn. */
  claimedAt?: Date;
  finishedAt?: Date;
  nextRunAt?: Date;
  /** When it last became ready, or will, if not when it was enqueued. */
  readyAt?: Date;
  /** When a run last put it off until `readyAt`. */
  restingSince?: Date;
  error?: ErrorRecord;
  /** Set if a word stands for a message within `error`. */
  unopenedError?: Unopened;
  /** The fingerprint of the secret that its messages are stored under, if any. */
  errorSealedWith?: string;
  /** Set if the input was too large to be read. */
  unreadBytes?: number;
  input: () => RowInput;
  /** With the option `meta`. */
  meta: () => RowInput;
  /** With the option `pastErrors`: those of its failed attempts, and of a run's steps. */
  pastErrors: () => RowError[];
}

export type RowError = Pick<TaskRow, 'error' | 'unopenedError'>;

export interface RowInput {
  value?: unknown;
  /** As plain text. */
  bytes?: number;
  unopened?: Unopened;
}

export interface RowOptions {
  /** Larger inputs are left unread. */
  maxInput: number;
  /** Whether to find out `canRetryStep`, which takes a look into the journal. */
  judgesRuns?: boolean;
  /** These may be large, so they are read only for a search by them. */
  meta?: boolean;
  pastErrors?: boolean;
}

// prettier-ignore
const FIELDS = [
  'timestamp', 'name', 'priority', 'atm', 'pb', 'processedOn', 'finishedOn', 'd.links', 'd.cancel', 'd.error', 'failedReason',
  'rjk', 'd.version', 'd.attention', 'd.due', 'd.readyAt', 'delay', 'd.began', 'd.fanOut',
] as const;

type Field = (typeof FIELDS)[number] | 'opts' | 'd.history' | 'stacktrace';

type RawRow = [
  state: TaskState,
  due: number | false,
  input: string | number,
  values: (string | false)[],
  canRetryStep?: boolean,
];

const rows = script<(RawRow | false)[]>('admin/rows');

/** Calls `visit` for each of the tasks that still exists. Large inputs come a few at a time, and are not kept. */
export async function visitRows(
  engine: Engine,
  shard: Shard,
  jobIds: string[],
  { maxInput, judgesRuns = false, meta, pastErrors }: RowOptions,
  visit: (row: TaskRow, index: number) => void,
): Promise<void> {
  const fields: Field[] = [...FIELDS];
  if (meta) fields.push('opts');
  if (pastErrors) fields.push('d.history', 'stacktrace');
  for (let index = 0; index < jobIds.length;) {
    for (const raw of await engine.run(rows, shard, {
      ids: jobIds.slice(index),
      fields,
      pastErrors,
      maxInput,
      judgesRuns,
    })) {
      if (raw) visit(toRow(engine.cipher, { shard, jobId: jobIds[index] as string }, fields, raw), index);
      index++;
    }
  }
}

function toRow(
  cipher: Cipher,
  address: TaskAddress,
  fields: Field[],
  [state, due, input, values, canRetryStep]: RawRow,
): TaskRow {
  const field = (name: Field) => {
    const value = values[fields.indexOf(name)];
    return value === false ? undefined : value;
  };
  const [version, readyAt] = [field('d.version'), field('d.readyAt')];
  const links = parseJson<Links>(field('d.links')) ?? {};
  return {
    address,
    id: publicId(address),
    task: field('name') ?? '',
    queue: address.shard.queue,
    state,
    priority: priorityFrom(field('priority')),
    key: keyIn(links),
    attempts: Number(field('atm')) || 0,
    node: field('pb'),
    cancelling: field('d.cancel') !== undefined,
    version: version === undefined ? undefined : Number(version),
    needsAttention: field('d.attention') !== undefined,
    parentId: links.parent?.id,
    seriesId: links.series,
    counts: parseJson<FanOutCounts>(field('d.fanOut')),
    canRetryStep,
    repeats: field('rjk') !== undefined,
    enqueuedAt: new Date(Number(field('timestamp'))),
    startedAt: startOf(field('processedOn'), field('d.began')),
    claimedAt: toDate(field('processedOn')),
    finishedAt: toDate(field('finishedOn')),
    nextRunAt: toDate(due || undefined),
    readyAt: toDate(readyAt ?? field('d.due')),
    restingSince: toDate(readyAt && Number(readyAt) - Number(field('delay') ?? 0)),
    ...(state !== 'completed' && openRowError(cipher, storedError(field('d.error'), field('failedReason')))),
    unreadBytes: typeof input === 'number' ? input : undefined,
    input: () => (typeof input === 'string' ? openInput(cipher, input) : {}),
    meta: () => openInput(cipher, attempt(() => readOptions(field('opts') ?? '{}', false).meta) ?? ''),
    pastErrors: () =>
      storedPastErrors(field('d.history'), field('stacktrace'), values.slice(fields.length) as string[]).flatMap(
        (error) => openRowError(cipher, error) ?? [],
      ),
  };
}

/** A stock worker keeps no history, but it keeps each attempt's stack, which begins with the message. */
function storedPastErrors(history: string | undefined, stacks: string | undefined, trace: string[]) {
  type Entry = { error?: ErrorRecord };
  const fromStack = (stack: string): Entry => ({ error: { name: '', message: stack.split(/\n +at /, 1).join() } });
  const attempts = () => parseJson<Entry[]>(history) ?? parseJson<string[]>(stacks)?.map(fromStack) ?? [];
  return attempt(() => [...attempts(), ...trace.map(parseJson<Entry>)].map((entry) => entry?.error)) ?? [];
}

/** No search looks at a stack, so it is not opened, and one that cannot be does not count. */
function openRowError(cipher: Cipher, stored: ErrorRecord | undefined) {
  if (!stored) return undefined;
  const viewer = new Viewer(cipher);
  const error = attempt(() => viewer.error(withoutStacks(stored)));
  return { error, unopenedError: viewer.unopened, errorSealedWith: viewer.sealedWith };
}

function openInput(cipher: Cipher, stored: string): RowInput {
  const viewer = new Viewer(cipher);
  const text = viewer.encoded('input', stored);
  if (text === undefined) return { unopened: viewer.unopened };
  return { value: attempt(() => decode(text)), bytes: Buffer.byteLength(text) };
}
