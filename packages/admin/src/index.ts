export { ADMIN_OPTIONS, createAdmin } from './admin.js';
export type * from './api/index.js';
