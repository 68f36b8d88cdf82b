export { createBlobs } from './blobs.js';
export { sweepBlobs } from './sweep.js';
