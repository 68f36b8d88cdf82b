export * from './areas/definitions.js';
export * from './areas/scheduler.js';
