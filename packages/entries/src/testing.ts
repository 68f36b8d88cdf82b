export * from './areas/testing.js';
