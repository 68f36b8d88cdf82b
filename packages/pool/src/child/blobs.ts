import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { invalid, isBytes, type BlobContent, type BlobMetadata, type Blobs } from '@drover/core';
import type { CallContext } from '../context-calls.js';
import type { Peer } from '../peer.js';

const CHUNK_SIZE = 256 * 1024;

/** Content crosses the channel a chunk at a time, as fast as the other side takes it. */
export function relayBlobs(call: CallContext, peer: Peer): Blobs {
  async function stream(name: string, metadata?: BlobMetadata): Promise<Readable> {
    const loan = await call('blobs.stream', [name, metadata]);
    return Readable.from(peer.borrow(loan), { objectMode: false }).once('close', () => peer.giveBack(loan));
  }
  const get = async (name: string, metadata?: BlobMetadata) => buffer(await stream(name, metadata));

  return {
    async put(content, options) {
      const loan = peer.lend(chunksOf(content));
      try {
        return await call('blobs.put', [loan, options]);
      } finally {
        peer.reclaim(loan);
      }
    },
    stream,
    get,
    text: async (name, metadata) => (await get(name, metadata)).toString(),
    info: (name, metadata) => call('blobs.info', [name, metadata]),
    list: (query) => call('blobs.list', [query]),
    delete: (id) => call('blobs.delete', [id]),
  };
}

async function* chunksOf(content: BlobContent): AsyncGenerator<Buffer> {
  for await (const piece of Symbol.asyncIterator in Object(content) ? (content as AsyncIterable<unknown>) : [content]) {
    if (typeof piece !== 'string' && !isBytes(piece)) {
      throw invalid('The content of a blob', 'text, bytes or a stream of them', piece);
    }
    const bytes = Buffer.from(piece);
    for (let start = 0; start < bytes.length; start += CHUNK_SIZE) yield bytes.subarray(start, start + CHUNK_SIZE);
  }
}
