import type { AnyTask } from '../definitions/task.js';
import { DroverError, withDetails } from '../errors/drover-error.js';
import { messageOf } from '../errors/error-record.js';
import { checkFunction, checkOptions, invalid } from '../errors/validate.js';
import { nextTurn } from '../service/real-timers.js';
import { after } from '../service/timers.js';
import { applyOptions, ENQUEUE_OPTIONS, prepareTask, queueOf } from './prepare.js';
import type { EnqueueManyOptions, EnqueueOptions } from './producer.js';
import type { Chain, ChunkOutcome, PreparedTask, Sink } from './sink.js';

interface Destination {
  sink: Pick<Sink, 'addChunk'>;
  maxDataSize: number;
  overlapsChunks: boolean;
  /** Asked at each input: whether to send a chunk that is not full. */
  isChunkDue?: () => boolean;
}

export type Inputs = Iterable<unknown> | AsyncIterable<unknown>;
export type OptionsFor = (input: unknown, index: number) => EnqueueOptions | undefined;
type Options = EnqueueManyOptions | OptionsFor;

/** How much is with the sink at once: as one chunk, or as two that overlap. */
export const TASKS_AT_ONCE = 500;
export const BYTES_AT_ONCE = 2 * 1024 * 1024;
/** How long a slow source may keep what it has already given from being sent. */
const LINGER = 20;
const SHARED_OPTIONS = [...ENQUEUE_OPTIONS.filter((name) => name !== 'id'), 'onBatch'];

export async function enqueueMany(
  destination: Destination,
  ref: AnyTask | string,
  inputs: Inputs,
  options?: Options,
): Promise<string[]> {
  checkIterable(inputs);
  const { onBatch, optionsFor } = readManyOptions(ref, options);
  const { ids, failure } = await uploadInputs(destination, ref, inputs, optionsFor, onBatch);
  if (!failure) return ids;
  throw toFailure('enqueueMany', failure.error, failure.index, ids);
}

export function checkIterable(inputs: Inputs): void {
  if (typeof inputs !== 'object' || inputs === null || !(Symbol.iterator in inputs || Symbol.asyncIterator in inputs)) {
    throw invalid('inputs', 'an array or another iterable', inputs);
  }
}

/** Sends the inputs in chunks, until the first failure. With `onBatch` it collects no ids. */
export async function uploadInputs(
  destination: Destination,
  ref: AnyTask | string,
  inputs: Inputs,
  optionsFor: OptionsFor,
  onBatch: EnqueueManyOptions['onBatch'],
): Promise<ChunkOutcome> {
  const upload = new Upload(destination, onBatch);
  let index = 0;
  const take = (input: unknown) => {
    const prepared = prepareTask(ref, input, optionsFor(input, index), destination.maxDataSize);
    return prepared instanceof Promise ? prepared.then((checked) => upload.add(checked)) : upload.add(prepared);
  };

  try {
    if (Symbol.asyncIterator in inputs) {
      for await (const input of inputs) {
        await take(input);
        upload.linger();
        index++;
        if (upload.failure) break;
      }
    } else {
      for (const input of inputs) {
        // Awaiting only when there is something to wait for keeps a million inputs from costing a million turns.
        const busy = take(input);
        if (busy) await busy;
        index++;
        if (upload.failure) break;
      }
    }
  } catch (error) {
    await upload.finish();
    upload.failure ??= { error, index };
  }
  await upload.finish();
  return upload;
}

export function readManyOptions(ref: AnyTask | string, options: Options | undefined) {
  if (typeof options === 'function') return { optionsFor: options, onBatch: undefined };
  if (options !== undefined) checkOptions(options, SHARED_OPTIONS, 'the options of enqueueMany');
  const { onBatch, ...shared } = options ?? {};
  // Bad arguments are refused even if there turns out to be no input.
  queueOf(ref, shared.queue);
  applyOptions({ name: '', data: '' }, shared);
  const passed = Object.keys(shared).length > 0 ? shared : undefined;
  return { optionsFor: () => passed, onBatch: onBatch === undefined ? undefined : checkFunction(onBatch, 'onBatch') };
}

/** One or two chunks are with the sink while the next is filled. None is written after one that has failed. */
class Upload {
  readonly ids: string[] = [];
  failure: ChunkOutcome['failure'];
  private chunk: PreparedTask[] = [];
  private bytes = 0;
  private sent = 0;
  private readonly chain: Chain = { failed: false };
  /** Each settles when a chunk has been written and reported: the last chunk, and the one before it. */
  private writing: Promise<void> = Promise.resolve();
  private earlier: Promise<void> = Promise.resolve();
  private stopLingering: (() => void) | undefined;

  constructor(
    private readonly destination: Destination,
    private readonly onBatch: ((ids: string[]) => unknown) | undefined,
  ) {}

  /** Returns a promise when the caller must wait before adding more. */
  add(prepared: PreparedTask): Promise<void> | undefined {
    this.bytes += prepared.task.data.length + (prepared.task.meta?.length ?? 0);
    const chunks = this.destination.overlapsChunks ? 2 : 1;
    const isFull = this.chunk.push(prepared) >= TASKS_AT_ONCE / chunks || this.bytes >= BYTES_AT_ONCE / chunks;
    return isFull || this.destination.isChunkDue?.() ? this.flush() : undefined;
  }

  linger(): void {
    this.stopLingering ??= after(LINGER, () => void this.writing.then(() => this.flush()));
  }

  /** Resolves once all that was added has been written and reported. */
  async finish(): Promise<void> {
    await this.flush();
    await this.writing;
  }

  /** Resolves once the chunk is on its way. */
  private async flush(): Promise<void> {
    this.stopLingering?.();
    this.stopLingering = undefined;
    const { chunk, writing: previous } = this;
    const earlier = this.destination.overlapsChunks ? this.earlier : previous;
    [this.chunk, this.bytes] = [[], 0];
    if (chunk.length === 0) return;
    this.earlier = previous;
    this.writing = earlier.then(() => (this.failure ? previous : this.write(chunk, previous)));
    await earlier;
    // A sink may send at the end of this turn, and filling the next chunk must not delay that.
    await new Promise<void>(nextTurn);
  }

  private async write(chunk: PreparedTask[], previous: Promise<void>): Promise<void> {
    const { ids, failure } = await this.destination.sink
      .addChunk(chunk, this.chain)
      .catch((error: unknown) => ({ ids: [], failure: { error, index: 0 } }));
    await previous;
    if (failure) this.failure ??= { error: failure.error, index: this.sent + failure.index };
    this.sent += chunk.length;
    if (!this.onBatch) return void this.ids.push(...ids);
    try {
      if (ids.length > 0) await this.onBatch(ids);
    } catch (error) {
      this.failure ??= { error, index: this.sent };
    }
  }
}

/** What is not Drover's own error came from the caller's iterable or callback. */
export function toDroverError(error: unknown): DroverError {
  return error instanceof DroverError ? error : new DroverError('INVALID_INPUT', messageOf(error), { cause: error });
}

export function toFailure(method: string, error: unknown, index: number, ids: string[]): DroverError {
  const known = toDroverError(error);
  const failure = withDetails(known, { index, ids });
  failure.message = `${method} stopped at index ${index}: ${known.message}`;
  return failure;
}
