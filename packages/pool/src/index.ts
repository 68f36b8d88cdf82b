export { attachPool, isPool, type PoolAttachment } from './attachment.js';
export type { Pool, PoolEvents, PoolRunOptions, ProcessInfo, ProcessState, WorkInfo } from './types.js';
