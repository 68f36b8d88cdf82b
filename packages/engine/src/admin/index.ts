export * from './key-control.js';
export * from './queue-control.js';
export * from './queue-figures.js';
export * from './server-facts.js';
export * from './task-changes.js';
export type { TaskRow } from './task-rows.js';
export * from './task-walk.js';
export * from './token-store.js';
