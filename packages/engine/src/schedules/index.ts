export { advanceSchedules, hasSchedules, type SchedulePass } from './advance.js';
export { seriesIdentity } from './identity.js';
export { findOutdatedSchedules } from './outdated.js';
export type { ScheduleInfo } from './record.js';
export { registerSeries, shardEpoch } from './register.js';
export { ScheduleStore } from './store.js';
