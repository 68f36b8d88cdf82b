import { createRedisBackendFactory, type BackendFactory, type RedisQueueBackend } from 'bullmq';
import { BatchedBackend } from './backend.js';

/**
 * A faster backend for a program written on BullMQ. Pass it as the last argument of `new Queue` and `new Worker`, or
 * once to `setDefaultBackendFactory`. It leaves the same keys as the stock backend, so the two can share a queue.
 */
export const batchedBackend: BackendFactory<RedisQueueBackend> = createRedisBackendFactory({ Backend: BatchedBackend });
