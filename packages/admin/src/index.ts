export { ADMIN_OPTIONS, createAdmin, openAdmin, type AdminFor } from './admin.js';
export type * from './api/index.js';
