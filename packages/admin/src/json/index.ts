export * from './exact.js';
export { toJson } from '@drover/core';
export { toTyped } from './typed.js';
