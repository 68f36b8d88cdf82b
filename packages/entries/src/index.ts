export * from './areas/admin.js';
export * from './areas/definitions.js';
export * from './areas/pool.js';
export * from './areas/producer.js';
export * from './areas/scheduler.js';
export * from './areas/singleton.js';
export * from './areas/worker.js';
export * from '@drover/workflow';
