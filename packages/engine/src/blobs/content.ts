import { createHash } from 'node:crypto';
import { DroverError, invalid, isBytes, type BlobContent, type BlobInfo } from '@drover/core';
import type { Engine } from '../engine.js';
import { blobChunkKey } from '../layout/keys.js';

const MAX_BLOB_SIZE = 64 * 1024 * 1024;
const CHUNK_SIZE = 256 * 1024;

/** Refuses at once what can be judged without reading it. */
export function toPieces(content: BlobContent): Iterable<unknown> | AsyncIterable<unknown> {
  if (typeof content === 'object' && content !== null && Symbol.asyncIterator in content) return content;
  checkSize(Buffer.byteLength(checkPiece(content, 'content', 'text, bytes, or a stream of them')));
  return [content];
}

/**
 * Each blob has a hash tag of its own, so that content spreads over a cluster. Redis itself drops the chunks at
 * `expiresAt`, whatever becomes of this process.
 */
export async function writeContent(
  engine: Engine,
  id: string,
  pieces: Iterable<unknown> | AsyncIterable<unknown>,
  expiresAt: number,
): Promise<Pick<BlobInfo, 'size' | 'sha256'>> {
  const hash = createHash('sha256');
  let size = 0;
  for await (const chunk of toChunks(pieces)) {
    const key = blobChunkKey(engine.namespace, id, size / CHUNK_SIZE);
    checkSize((size += chunk.length));
    hash.update(chunk);
    await engine.connection.send((client) => client.set(key, chunk, 'PXAT', expiresAt));
  }
  return { size, sha256: hash.digest('hex') };
}

/** The last chunk comes only if the checksum holds, so a reader never has all of a damaged blob. */
export async function* readContent(engine: Engine, { id, size, sha256 }: BlobInfo): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  const count = Math.ceil(size / CHUNK_SIZE);
  for (let index = 0; index < count; index++) {
    const chunk = await engine.connection.send((client) => client.getBuffer(blobChunkKey(engine.namespace, id, index)));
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

export async function deleteContent(engine: Engine, id: string, size = MAX_BLOB_SIZE): Promise<void> {
  const keys = Array.from({ length: Math.ceil(size / CHUNK_SIZE) }, (_, index) =>
    blobChunkKey(engine.namespace, id, index),
  );
  // One key a command: a cluster refuses several while their slot migrates, if some do not exist.
  await engine.connection.send((client) => Promise.all(keys.map((key) => client.unlink(key))));
}

async function* toChunks(pieces: Iterable<unknown> | AsyncIterable<unknown>): AsyncGenerator<Buffer> {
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
