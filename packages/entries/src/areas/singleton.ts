export { createSingleton, solo } from '@drover/singleton';
export type { Lease, Singleton, SingletonEvents, SingletonOptions, SingletonState } from '@drover/singleton';
export type { SoloCallback, SoloHandle, SoloOptions, SoloWorker } from '@drover/singleton';
