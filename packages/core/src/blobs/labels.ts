import { DroverError } from '../errors/drover-error.js';
import { checkKey, invalid } from '../errors/validate.js';
import type { BlobInfo, BlobLabels, BlobMetadata } from './blobs.js';

const MAX_METADATA_FIELDS = 32;
const MAX_METADATA_BYTES = 4096;

export function toLabels({ filename, metadata = {}, taskId }: Partial<BlobLabels>): BlobLabels {
  return {
    filename: filename === undefined ? undefined : checkKey(filename, 'filename'),
    metadata: checkMetadata(metadata),
    taskId: taskId === undefined ? undefined : checkKey(taskId, 'taskId'),
  };
}

/** Metadata is compared as text, since a command line cannot tell 7 from "7". */
export function hasLabels(blob: BlobInfo, { filename, metadata, taskId }: BlobLabels): boolean {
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
