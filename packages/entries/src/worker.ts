export * from './areas/definitions.js';
export * from './areas/pool.js';
export * from './areas/worker.js';
export * from '@drover/workflow';
