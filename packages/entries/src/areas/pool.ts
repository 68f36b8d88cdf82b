export { command, createPool, local, ssh } from '@drover/pool';
export type { Launcher, LocalOptions, RemoteOptions, SshOptions, Strategy, StrategyName } from '@drover/pool';
export type { Pool, PoolEvents, PoolOptions, PoolRunOptions, ProcessInfo, ProcessState, WorkInfo } from '@drover/pool';
