export * from './areas/definitions.js';
export * from './areas/producer.js';
export * from '@drover/workflow';
