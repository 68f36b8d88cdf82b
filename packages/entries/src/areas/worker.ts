export { createWorker } from '@drover/worker';
export type { NodeEvent, TaskEvent, Worker, WorkerCode, WorkerEvents, WorkerOptions } from '@drover/worker';
