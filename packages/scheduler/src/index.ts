export { createSchedulerRole, type SchedulerRole, type SchedulerRoleOptions } from './role.js';
export { createScheduler, type Scheduler, type SchedulerOptions } from './scheduler.js';
