import { toEpochMillis, toMillis } from '../data/duration.js';
import type { AnyTask } from '../definitions/task.js';
import { BYTES_AT_ONCE, TASKS_AT_ONCE, toFailure } from '../enqueue/enqueue-many.js';
import { ENQUEUE_OPTIONS, prepareTask, type Timing } from '../enqueue/prepare.js';
import type { Prepared, PrepareOptions } from '../enqueue/producer.js';
import type { Sink } from '../enqueue/sink.js';
import { DroverError } from '../errors/drover-error.js';
import { checkOptions } from '../errors/validate.js';
import { newPreparedId } from './ids.js';
import { RecordReader, type TaskRecord } from './record.js';

const PREPARE_OPTIONS = [...ENQUEUE_OPTIONS, 'delay', 'at'];

/** `producer.prepare`. */
export async function prepareRecord(
  { sink, maxDataSize }: { sink: Sink; maxDataSize: number },
  ref: AnyTask | string,
  input: unknown,
  given: PrepareOptions = {},
): Promise<Prepared> {
  checkOptions(given, PREPARE_OPTIONS, 'the options of prepare');
  const { delay: _delay, at: _at, ...options } = given;
  const prepared = await prepareTask(ref, input, options, maxDataSize, timingOf(given));
  const id = prepared.task.id ?? newPreparedId(prepared);
  return { id, record: await sink.toRecord(id, prepared) };
}

function timingOf({ delay, at, debounce }: PrepareOptions): Timing | undefined {
  if ([delay, at, debounce].filter((option) => option !== undefined).length > 1) {
    throw new DroverError(
      'INVALID_ARGUMENT',
      'Pass only one of delay, at and debounce: each says when the task is due.',
    );
  }
  if (delay !== undefined) return { delay: toMillis(delay, 'delay') };
  return at === undefined ? undefined : { at: toEpochMillis(at, 'at') };
}

/** `producer.enqueuePrepared`. It reads every record before it sends one. */
export async function enqueuePrepared(sink: Sink, texts: readonly string[]): Promise<string[]> {
  // Not `checkArray`, which would quote a record that was passed alone.
  if (!Array.isArray(texts)) {
    throw new DroverError('INVALID_ARGUMENT', 'records must be an array, as in enqueuePrepared([record]).');
  }
  const reader = new RecordReader();
  const records = Array.from(texts, (text, index) => {
    try {
      return reader.read(text);
    } catch (error) {
      throw toFailure('enqueuePrepared', error, index, []);
    }
  });
  const written: string[] = [];
  for (const chunk of chunksOf(records)) {
    const start = written.length;
    const { ids, failure } = await sink.addRecords(chunk);
    written.push(...ids);
    if (failure) throw toFailure('enqueuePrepared', failure.error, start + failure.index, written);
  }
  return written;
}

function* chunksOf(records: TaskRecord[]): Generator<TaskRecord[]> {
  let [start, bytes] = [0, 0];
  for (const [index, { task }] of records.entries()) {
    bytes += task.data.length + (task.meta?.length ?? 0);
    const end = index + 1;
    if (end - start < TASKS_AT_ONCE && bytes < BYTES_AT_ONCE && end < records.length) continue;
    yield records.slice(start, end);
    [start, bytes] = [end, 0];
  }
}
