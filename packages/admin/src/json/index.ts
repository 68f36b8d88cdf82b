export * from './exact.js';
export { toJson } from '@drover/core';
