import { hasLabels, type BlobInfo, type BlobStore } from '@drover/core';

/** Blobs for a test without Redis. They do not expire. */
export function memoryBlobStore(): BlobStore {
  const contents = new Map<string, Buffer[]>();
  const published = new Map<string, { blob: BlobInfo; serial: string }>();
  let count = 0;
  return {
    async reserve(id) {
      contents.set(id, []);
      return Date.now();
    },
    writeChunk: async (id, _, chunk) => void contents.get(id)?.push(Buffer.from(chunk)),
    publish: async (blob) => void published.set(blob.id, { blob, serial: String(++count).padStart(16, '0') }),
    async readChunk(id, index) {
      const chunk = contents.get(id)?.[index];
      return chunk ? Buffer.from(chunk) : null;
    },
    find: async (id) => published.get(id)?.blob,
    async list(labels, limit, cursor) {
      const found = [...published.values()]
        .filter(({ blob, serial }) => hasLabels(blob, labels) && (!cursor || serial < cursor))
        .reverse();
      const items = found.slice(0, limit).map(({ blob }) => blob);
      return found.length > limit ? { items, cursor: found[limit - 1]?.serial } : { items };
    },
    async remove(id) {
      contents.delete(id);
      published.delete(id);
    },
  };
}
