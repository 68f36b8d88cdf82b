export * from './exact.js';
export * from './readable.js';
