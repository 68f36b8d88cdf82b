import { DroverError, invalid, messageOf, type EnqueueManyOptions, type EnqueueOptions } from '@drover/core';

export interface Prepared {
  input: string;
  options: EnqueueOptions | undefined;
}

type Options = EnqueueManyOptions | ((input: unknown, index: number) => EnqueueOptions | undefined) | undefined;

interface Steps {
  prepare(input: unknown, options: EnqueueOptions | undefined): Promise<Prepared>;
  send(chunk: Prepared[]): Promise<string[]>;
}

const MAX_CHUNK_LENGTH = 1000;
const MAX_CHUNK_SIZE = 4 * 1024 * 1024;

/** `enqueueMany` across the channel. One chunk is on its way while the next gathers, so a slow source is not held up. */
export async function enqueueInChunks(
  inputs: Iterable<unknown> | AsyncIterable<unknown>,
  options: Options,
  steps: Steps,
): Promise<string[]> {
  if (typeof inputs !== 'object' || !inputs || !(Symbol.iterator in inputs || Symbol.asyncIterator in inputs)) {
    throw invalid('inputs', 'an array or another iterable', inputs);
  }
  const { onBatch, ...shared } = typeof options === 'function' ? ({} as EnqueueManyOptions) : (options ?? {});
  const ids: string[] = [];
  const gathered: Prepared[] = [];
  let [read, written, size] = [0, 0, 0];
  let sending = Promise.resolve();
  let failure: DroverError | undefined;

  async function record(batch: string[]): Promise<void> {
    written += batch.length;
    if (!onBatch) ids.push(...batch);
    else if (batch.length > 0) await onBatch(batch);
  }

  async function sendGathered(): Promise<void> {
    if (failure) return;
    const first = written;
    size = 0;
    try {
      await record(await steps.send(gathered.splice(0)));
    } catch (error) {
      const partial = error instanceof DroverError ? error : undefined;
      const index = partial?.index === undefined ? written : first + partial.index;
      failure = failedAt(index, error, ids);
      await record(partial?.ids ?? []).catch(() => {});
    }
  }

  try {
    for await (const input of inputs) {
      const prepared = await steps.prepare(input, typeof options === 'function' ? options(input, read) : shared);
      read++;
      size += prepared.input.length;
      if (gathered.push(prepared) === 1) sending = sending.then(sendGathered);
      if (gathered.length >= MAX_CHUNK_LENGTH || size >= MAX_CHUNK_SIZE) await sending;
      if (failure) break;
    }
  } catch (error) {
    await sending;
    failure ??= failedAt(read, error, ids);
  }
  await sending;
  if (failure) throw failure;
  return ids;
}

/** The worker's producer counted from the start of a chunk, so what it said of the index is replaced. */
function failedAt(index: number, error: unknown, ids: string[]): DroverError {
  const { code = 'INVALID_INPUT', cause = error, id } = error instanceof DroverError ? error : {};
  const why = messageOf(error).replace(/^enqueueMany stopped at index \d+: /, '');
  return new DroverError(code, `enqueueMany stopped at index ${index}: ${why}`, {
    cause,
    index,
    ids,
    ...(id && { id }),
  });
}
