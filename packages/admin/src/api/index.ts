// The admin API's types and rules. It imports only types, so the command loads it cheaply and the page can bundle it.
export type { SingletonAdmin, SingletonReport } from '@drover/singleton';
export * from './admin.js';
export * from './audit.js';
export type * from './encryption.js';
export * from './explanations.js';
export * from './fleet.js';
export * from './log-lines.js';
export * from './queues.js';
export type * from './shared-limits.js';
export type * from './stats.js';
export * from './short-ids.js';
export * from './tasks.js';
export * from './typed-search.js';
export * from './unchanged.js';
export type * from './workflows.js';
export * from './zoned-time.js';
