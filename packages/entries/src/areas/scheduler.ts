export { createScheduler, type Scheduler, type SchedulerOptions } from '@drover/scheduler';
