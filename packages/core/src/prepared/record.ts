import { toEpochMillis, toMillis } from '../data/duration.js';
import { parseId, queueTag } from '../data/ids.js';
import { toBackoffCurve } from '../definitions/backoff.js';
import { defineQueue, queueName, toRateLimit, type QueueOptions, type QueueRef } from '../definitions/queue.js';
import type { KeyLimits } from '../definitions/task.js';
import { checkPriority } from '../enqueue/prepare.js';
import { isSealed } from '../encryption/sealed.js';
import type { CheckedTask } from '../enqueue/sink.js';
import { DroverError } from '../errors/drover-error.js';
import { checkBoolean, checkIdentifier, checkInteger, checkKey, checkName, checkOptions } from '../errors/validate.js';
import type { TraceCarrier } from '../telemetry/tracing.js';

// A record is a prepared task as JSON. Users store it, so a change of its fields needs a new version, and every version
// stays readable.

const VERSION = 1;

export interface TaskRecord {
  id: string;
  namespace: string;
  queue: QueueRef;
  /** It has an `id` only if the caller chose that. With `isSealed`, a producer that encrypts has made it. */
  task: CheckedTask & { trace?: TraceCarrier; isSealed?: boolean };
  isByName: boolean;
}

export function writeRecord({ id, namespace, queue, task, isByName }: TaskRecord): string {
  const { key, unique, debounce } = task;
  const json = JSON.stringify({
    version: VERSION,
    id,
    namespace,
    queue: typeof queue === 'string' ? queue : pickPlace(queue),
    isByName: isByName || undefined,
    task: {
      ...task,
      key: key && escapeKey(key),
      unique: unique && { ...unique, key: escapeKey(unique.key) },
      debounce: debounce && escapeKey(debounce),
    },
  });
  return json.replace(/[\u007f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Workers configure a queue. An enqueue needs only this of it. */
function pickPlace({ name, shards, bullmq, bullmqEvents }: Exclude<QueueRef, string>): QueueOptions {
  return { name, shards, bullmq, bullmqEvents };
}

/** Postgres's `jsonb` takes no NUL, even as an escape. */
const escapeKey = (key: string) => key.replaceAll('%', '%25').replaceAll('\0', '%00');

function readKey(key: unknown): string {
  return checkKey((key as string).replaceAll('%00', '\0').replaceAll('%25', '%'), '');
}

function readEncoded(text: unknown): string {
  if (typeof text !== 'string') throw new TypeError();
  if (text !== '') JSON.parse(text);
  return text;
}

function readMillis(millis: unknown, min = 0): number {
  return toMillis(checkInteger(millis, '', min), '');
}

/** Each throws if the value is not one that `prepare` writes. */
const TASK_FIELDS: { [Field in keyof TaskRecord['task']]-?: (value: never) => TaskRecord['task'][Field] } = {
  name: (name) => checkName(name, ''),
  data: readEncoded,
  meta: readEncoded,
  id: (id) => checkName(id, ''),
  attempts: (attempts) => checkInteger(attempts, '', 1),
  backoff: (backoff) => toBackoffCurve(backoff, ''),
  timeout: (timeout) => readMillis(timeout, 1),
  priority: (priority) => checkPriority(priority),
  delay: (delay) => readMillis(delay),
  at: (at) => toEpochMillis(new Date(checkInteger(at, '', 0)), ''),
  expiresIn: (expiresIn) => readMillis(expiresIn, 1),
  keepResult: (keepResult) => readMillis(keepResult),
  key: readKey,
  keyLimits: ({ group, concurrency, ordered, rateLimit }: KeyLimits) => ({
    group: checkName(group, ''),
    concurrency: checkInteger(concurrency, '', 1),
    ordered: checkBoolean(ordered, ''),
    rateLimit: rateLimit === undefined ? undefined : toRateLimit(rateLimit, ''),
  }),
  unique(unique: NonNullable<CheckedTask['unique']>) {
    checkOptions(unique, ['key', 'for'], '');
    return { key: readKey(unique.key), for: unique.for === undefined ? undefined : readMillis(unique.for, 1) };
  },
  debounce: readKey,
  unlessWorkflow: (flag) => checkBoolean(flag, ''),
  isSealed: (flag) => checkBoolean(flag, ''),
  trace(trace: TraceCarrier) {
    checkOptions(trace, Object.keys(trace), '');
    if (Object.values(trace).some((value) => typeof value !== 'string')) throw new TypeError();
    return trace;
  },
};

const FIELDS = ['version', 'id', 'namespace', 'queue', 'isByName', 'task'];

/** Reads records that have been in other hands. It remembers the queues that it has met, so use one for a batch. */
export class RecordReader {
  private readonly queues = new Map<string, { queue: QueueRef; tag: string }>();

  /** Throws `INVALID_INPUT`, or `INCOMPATIBLE` for a newer version. No message quotes the record. */
  read(text: unknown): TaskRecord {
    const stored = parse(text);
    // The part that is being checked. The checks' own errors would quote it.
    let part = 'list of fields';
    try {
      checkOptions(stored, FIELDS, '');
      part = 'namespace';
      const namespace = checkIdentifier(stored.namespace, '');
      part = 'queue';
      const { queue, tag } = this.readQueue(stored.queue);
      part = 'id';
      const id = stored.id as string;
      const parts = typeof id === 'string' ? parseId(id) : undefined;
      if (parts?.kind !== 'task') throw new TypeError();
      part = 'id, which is of another queue,';
      if (parts.queueTag !== tag) throw new TypeError();
      part = 'task';
      const task = stored.task as Record<string, unknown>;
      for (const field in task) {
        const isKnown = Object.hasOwn(TASK_FIELDS, field);
        part = isKnown ? field : 'list of options';
        if (!isKnown) throw new TypeError();
        task[field] = TASK_FIELDS[field as keyof typeof TASK_FIELDS](task[field] as never);
      }
      part = 'task';
      if (!isWhole(task, id)) throw new TypeError();
      return { id, namespace, queue, task, isByName: stored.isByName === true };
    } catch {
      throw damaged(`its ${part} is not as prepare wrote it`);
    }
  }

  private readQueue(stored: unknown): { queue: QueueRef; tag: string } {
    const key = JSON.stringify(stored);
    let known = this.queues.get(key);
    if (!known) {
      const queue = typeof stored === 'string' ? checkIdentifier(stored, '') : defineQueue(stored as QueueOptions);
      this.queues.set(key, (known = { queue, tag: queueTag(queueName(queue)) }));
    }
    return known;
  }
}

function isWhole(task: Partial<TaskRecord['task']>, id: string): task is TaskRecord['task'] {
  const { name, data, meta, delay, at, debounce, unique } = task;
  if (name === undefined || data === undefined || (task.id ?? id) !== id) return false;
  if ([data, meta].some((text) => text && isSealed(text) !== (task.isSealed ?? false))) return false;
  return (at === undefined || delay === undefined) && (debounce === undefined || (!!delay && !unique));
}

function parse(text: unknown): Record<string, unknown> {
  if (typeof text !== 'string') {
    const type = text === null ? 'null' : typeof text;
    throw new DroverError('INVALID_INPUT', `A record must be the text that prepare returned, but its type is ${type}.`);
  }
  let stored: Record<string, unknown> | null;
  try {
    stored = JSON.parse(text) as typeof stored;
  } catch {
    throw damaged('it is not JSON, and may have been cut short');
  }
  const version = stored?.version;
  if (stored && version === VERSION) return stored;
  if (!Number.isSafeInteger(version) || (version as number) < VERSION) throw damaged('it has no version');
  const { id } = stored as { id?: unknown };
  const message = `The record has version ${version as number}, and this release of Drover reads up to ${VERSION}. Upgrade the process that sends it.`;
  throw new DroverError('INCOMPATIBLE', message, typeof id === 'string' && parseId(id) ? { id } : {});
}

function damaged(why: string): DroverError {
  return new DroverError('INVALID_INPUT', `The record is damaged, or is not from prepare: ${why}.`);
}
