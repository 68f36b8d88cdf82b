export { advanceSchedules, hasSchedules, type SchedulePass } from './advance.js';
export { seriesIdentity } from './identity.js';
export { findOutdatedSchedules, type OutdatedSchedule } from './outdated.js';
export type { ScheduleInfo } from './record.js';
export { registerSeries, shardEpoch } from './register.js';
export { ScheduleStore, type ScheduleCounts } from './store.js';
