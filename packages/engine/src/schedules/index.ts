export { advanceSchedules, hasSchedules, type SchedulePass } from './advance.js';
export { findOutdatedSchedules, type OutdatedSchedule } from './outdated.js';
export type { ScheduleInfo } from './record.js';
export { prepareSeries, registerSeries, seriesIdentity, shardEpoch, type NewSeries } from './register.js';
export { ScheduleStore, type ScheduleCounts } from './store.js';
