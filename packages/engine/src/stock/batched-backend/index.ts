import { DroverError } from '@drover/core';
import { createRedisBackendFactory, type BackendFactory, type RedisQueueBackend } from 'bullmq';
import { BatchedBackend } from './backend.js';

const createBackend = createRedisBackendFactory({ Backend: BatchedBackend });

/**
 * A faster backend for a program written on BullMQ. Pass it as the last argument of `new Queue` and `new Worker`, or
 * once to `setDefaultBackendFactory`. It leaves the same keys as the stock backend, so the two can share a queue.
 */
export const batchedBackend: BackendFactory<RedisQueueBackend> = function (...args) {
  // In that place, BullMQ 5 takes a class for its connections.
  if (new.target) {
    const message =
      'batchedBackend needs BullMQ 6, and was given to an earlier version. Upgrade bullmq, or leave batchedBackend out.';
    throw new DroverError('INCOMPATIBLE', message);
  }
  return createBackend(...args);
};
