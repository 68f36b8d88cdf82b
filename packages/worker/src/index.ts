export type { NodeEvent, TaskEvent, WorkerEvents } from './telemetry/events.js';
export type { WorkerCode, WorkerOptions } from './options.js';
export { createWorker, type Worker } from './worker.js';
