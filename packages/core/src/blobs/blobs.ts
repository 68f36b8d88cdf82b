import type { Readable } from 'node:stream';
import type { Duration } from '../data/duration.js';

export type BlobContent = string | Uint8Array | AsyncIterable<string | Uint8Array>;
export type BlobMetadata = Record<string, string | number | boolean>;

export interface BlobOptions {
  filename?: string;
  metadata?: BlobMetadata;
  contentType?: string;
  expiresIn?: Duration;
}

export interface BlobInfo {
  id: string;
  filename?: string;
  metadata: BlobMetadata;
  contentType?: string;
  size: number;
  sha256: string;
  createdAt: Date;
  expiresAt: Date;
  /** The task that stored it, and that it does not outlive. */
  taskId?: string;
  /** This client cannot decrypt it, so its filename, metadata and content type are left out. */
  encrypted?: true;
  /** Beside `encrypted`: the cause is not a missing secret, but that its record has been changed. */
  damaged?: true;
}

export interface BlobQuery {
  filename?: string;
  metadata?: BlobMetadata;
  taskId?: string;
  cursor?: string;
  limit?: number;
}

/** Content too large for a task. A filename finds the newest blob of that name whose metadata includes `metadata`. */
export interface Blobs {
  put(content: BlobContent, options?: BlobOptions): Promise<string>;
  get(idOrFilename: string, metadata?: BlobMetadata): Promise<Buffer>;
  text(idOrFilename: string, metadata?: BlobMetadata): Promise<string>;
  stream(idOrFilename: string, metadata?: BlobMetadata): Promise<Readable>;
  info(idOrFilename: string, metadata?: BlobMetadata): Promise<BlobInfo | undefined>;
  list(query?: BlobQuery): Promise<{ items: BlobInfo[]; cursor?: string }>;
  /** Whether there was such a blob. */
  delete(id: string): Promise<boolean>;
}

/** What a blob can be found by. */
export type BlobLabels = Pick<BlobInfo, 'filename' | 'metadata' | 'taskId'>;

/** What `Blobs` stands on: Redis, a pool's parent, or memory. What it takes is checked already, and all is plain data. */
export interface BlobStore {
  /** Begins an upload, and returns the store's clock. */
  reserve(id: string): Promise<number>;
  writeChunk(id: string, index: number, chunk: Buffer, expiresAt: number): Promise<void>;
  /** Ends an upload. Only now can the blob be found. */
  publish(blob: BlobInfo): Promise<void>;
  readChunk(id: string, index: number): Promise<Buffer | null>;
  /** With `mustOpen`, it throws why a blob cannot be decrypted. */
  find(id: string, mustOpen?: boolean): Promise<BlobInfo | undefined>;
  /** Newest first. A cursor is 16 digits. */
  list(labels: BlobLabels, limit: number, cursor?: string): ReturnType<Blobs['list']>;
  /** An upload that failed has no `size`. */
  remove(id: string, size?: number): Promise<void>;
}
