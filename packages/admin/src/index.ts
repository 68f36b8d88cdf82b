export { ADMIN_OPTIONS, createAdmin, openAdmin, type AdminFor } from './admin.js';
export type { ActingAdmin } from './audit/audited.js';
export type * from './api/index.js';
