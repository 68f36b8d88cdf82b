import { createHash } from 'node:crypto';
import { isBytes } from '../data/built-ins.js';
import { DroverError } from '../errors/drover-error.js';
import { invalid } from '../errors/validate.js';
import type { BlobContent, BlobInfo, BlobStore } from './blobs.js';

const MAX_BLOB_SIZE = 64 * 1024 * 1024;
const CHUNK_SIZE = 256 * 1024;

type Pieces = Iterable<unknown> | AsyncIterable<unknown>;

/** Refuses at once what can be judged without reading it. */
export function toPieces(content: BlobContent): Pieces {
  if (typeof content === 'object' && content !== null && Symbol.asyncIterator in content) return content;
  checkSize(Buffer.byteLength(checkPiece(content, 'content', 'text, bytes, or a stream of them')));
  return [content];
}

export async function writeContent(
  store: BlobStore,
  id: string,
  pieces: Pieces,
  expiresAt: number,
): Promise<Pick<BlobInfo, 'size' | 'sha256'>> {
  const hash = createHash('sha256');
  let size = 0;
  for await (const chunk of toChunks(pieces)) {
    const index = countChunks(size);
    checkSize((size += chunk.length));
    hash.update(chunk);
    await store.writeChunk(id, index, chunk, expiresAt);
  }
  return { size, sha256: hash.digest('hex') };
}

/** The last chunk comes only if the checksum holds, so a reader never has all of a damaged blob. */
export async function* readContent(store: BlobStore, { id, size, sha256 }: BlobInfo): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  const count = countChunks(size);
  for (let index = 0; index < count; index++) {
    const chunk = await store.readChunk(id, index);
    if (!chunk) {
      throw new DroverError('NOT_FOUND', `Part of blob ${id} is gone: it expired, or was deleted or evicted.`);
    }
    hash.update(chunk);
    if (index === count - 1 && hash.digest('hex') !== sha256) {
      throw new DroverError('REDIS_ERROR', `Blob ${id} does not match its checksum. Delete it and store it again.`);
    }
    yield chunk;
  }
}

/** Without a `size`, the most that a blob can have. */
export function countChunks(size = MAX_BLOB_SIZE): number {
  return Math.ceil(size / CHUNK_SIZE);
}

async function* toChunks(pieces: Pieces): AsyncGenerator<Buffer> {
  let chunk = Buffer.allocUnsafe(CHUNK_SIZE);
  let filled = 0;
  for await (const piece of pieces) {
    const checked = checkPiece(piece, 'Each piece of content', 'text or bytes');
    const bytes = typeof checked === 'string' ? Buffer.from(checked) : checked;
    for (let from = 0; from < bytes.length;) {
      const part = bytes.subarray(from, from + CHUNK_SIZE - filled);
      chunk.set(part, filled);
      from += part.length;
      if ((filled += part.length) < CHUNK_SIZE) break;
      yield chunk;
      [chunk, filled] = [Buffer.allocUnsafe(CHUNK_SIZE), 0];
    }
  }
  if (filled > 0) yield chunk.subarray(0, filled);
}

function checkPiece(piece: unknown, argument: string, expected: string): string | Uint8Array {
  if (typeof piece === 'string' || isBytes(piece)) return piece;
  throw invalid(argument, expected, piece);
}

function checkSize(size: number): void {
  if (size <= MAX_BLOB_SIZE) return;
  const message = `A blob may have at most ${MAX_BLOB_SIZE} bytes. Split it, or keep it in an object store.`;
  throw new DroverError('TOO_LARGE', message);
}
