export type { NodeEvent, TaskEvent, WorkerEvents } from './events.js';
export { MAX_CONCURRENCY, type WorkerCode, type WorkerOptions } from './options.js';
export { createWorker, type Worker } from './worker.js';
