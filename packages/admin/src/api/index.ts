// The admin API's types and words. It loads no Redis client, so the command can read it before it needs one.
export * from './admin.js';
export * from './fleet.js';
export * from './queues.js';
export * from './tasks.js';
