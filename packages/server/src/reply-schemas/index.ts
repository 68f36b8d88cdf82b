// Each route's handler must return its schema's type, so the compiler holds these to the admin API.

export * from './fleet.js';
export * from './parts.js';
export * from './queues.js';
export * from './runs.js';
export * from './schedules.js';
export * from './tasks.js';
