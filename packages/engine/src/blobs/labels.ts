import { createHash } from 'node:crypto';
import { checkKey, DroverError, invalid, type BlobInfo, type BlobMetadata } from '@drover/core';

/** What a blob can be found by. */
export type Labels = Pick<BlobInfo, 'filename' | 'metadata' | 'taskId'>;

const MAX_METADATA_FIELDS = 32;
const MAX_METADATA_BYTES = 4096;

export function toLabels({ filename, metadata = {}, taskId }: Partial<Labels>): Labels {
  return {
    filename: filename === undefined ? undefined : checkKey(filename, 'filename'),
    metadata: checkMetadata(metadata),
    taskId: taskId === undefined ? undefined : checkKey(taskId, 'taskId'),
  };
}

/** One term of the index for each label. The first is shared by all blobs. */
export function termsOf({ filename, metadata, taskId }: Labels): string[] {
  const labels = [
    ['all'],
    ...(filename === undefined ? [] : [['filename', filename]]),
    ...(taskId === undefined ? [] : [['task', taskId]]),
    ...Object.entries(metadata).map(([name, value]) => ['metadata', name, String(value)]),
  ];
  return labels.map((label) => createHash('sha256').update(JSON.stringify(label)).digest('hex').slice(0, 16));
}

/** Metadata is compared as text, since a command line cannot tell 7 from "7". */
export function hasLabels(blob: BlobInfo, { filename, metadata, taskId }: Labels): boolean {
  return (
    (filename === undefined || blob.filename === filename) &&
    (taskId === undefined || blob.taskId === taskId) &&
    Object.entries(metadata).every(
      ([name, value]) => Object.hasOwn(blob.metadata, name) && String(blob.metadata[name]) === String(value),
    )
  );
}

function checkMetadata(metadata: BlobMetadata): BlobMetadata {
  if (typeof metadata !== 'object' || metadata === null || Symbol.iterator in metadata) {
    throw invalid('metadata', 'a plain object', metadata);
  }
  const entries = Object.entries(metadata);
  for (const [name, value] of entries) {
    if (typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) continue;
    throw invalid(`metadata.${name}`, 'text, a number or a boolean', value);
  }
  if (entries.length > MAX_METADATA_FIELDS || Buffer.byteLength(JSON.stringify(metadata)) > MAX_METADATA_BYTES) {
    const message = `metadata may have at most ${MAX_METADATA_FIELDS} fields and ${MAX_METADATA_BYTES} bytes.`;
    throw new DroverError('TOO_LARGE', message);
  }
  return Object.fromEntries(entries);
}
