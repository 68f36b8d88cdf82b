export { attachPool, checkPool, type PoolAttachment } from './attachment.js';
export { command, type RemoteOptions } from './launchers/command.js';
export type { Launcher } from './launchers/launcher.js';
export { local, type LocalOptions } from './launchers/local.js';
export { ssh, type SshOptions } from './launchers/ssh.js';
export type { PoolOptions } from './options.js';
export { createPool } from './pool.js';
export type { Strategy, StrategyName } from './backlog/strategies.js';
export type { Pool, PoolEvents, PoolRunOptions, ProcessInfo, ProcessState, WorkInfo } from './types.js';
