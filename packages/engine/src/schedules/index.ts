export { advanceSchedules, hasSchedules, type SchedulePass } from './advance.js';
export type { ScheduleInfo } from './record.js';
export { prepareSeries, registerSeries, shardEpoch, type NewSeries } from './register.js';
export { ScheduleStore, type ScheduleCounts } from './store.js';
