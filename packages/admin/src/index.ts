export type * from './api/admin.js';
export type * from './api/fleet.js';
export type * from './api/queues.js';
export type * from './api/tasks.js';
export { createAdmin } from './admin.js';
