export { Contender, type Singleton, type SingletonEvents, type SingletonState } from './contender.js';
export { createSingletonAdmin, type SingletonAdmin, type SingletonReport } from './admin.js';
export type { Courier } from './courier.js';
export type { Lease } from './lease.js';
export { toLockTargets, type SingletonOptions } from './settings.js';
export { SCHEDULER_LEADER } from './storage.js';
export { createSingleton } from './singleton.js';
export { solo, type SoloCallback, type SoloHandle, type SoloOptions, type SoloWorker } from './solo.js';
