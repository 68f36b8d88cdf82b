import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { invalid, isBytes, type BlobContent, type BlobMetadata, type Blobs } from '@drover/core';
import type { Relayed } from '../channel/port-proxy.js';
import type { Peer } from '../channel/peer.js';

const CHUNK_SIZE = 256 * 1024;

/** Content crosses the channel a chunk at a time, as fast as the other side takes it. */
export function relayBlobs(remote: Relayed<'blobs'>, peer: Peer): Blobs {
  async function stream(name: string, metadata?: BlobMetadata): Promise<Readable> {
    const loan = await remote.stream(name, metadata);
    return Readable.from(peer.borrow(loan), { objectMode: false }).once('close', () => peer.giveBack(loan));
  }
  const get = async (name: string, metadata?: BlobMetadata) => buffer(await stream(name, metadata));

  return {
    async put(content, options) {
      const loan = peer.lend(chunksOf(content));
      try {
        return await remote.put(loan, options);
      } finally {
        peer.reclaim(loan);
      }
    },
    stream,
    get,
    text: async (name, metadata) => (await get(name, metadata)).toString(),
    info: remote.info,
    list: remote.list,
    delete: remote.delete,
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
