export { createBlobs, sweepBlobs } from './store.js';
