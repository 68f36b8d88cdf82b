export * from './areas/server.js';
