export * from './claim/claim.js';
export * from './claim/exchange.js';
export * from './claim/work-listener.js';
export * from './engine.js';
export * from './enqueue/new-task.js';
export * from './enqueue/task-writer.js';
export * from './fleet/nodes.js';
export * from './fleet/notices.js';
export * from './hand-offs/relay.js';
export * from './layout.js';
export * from './layout/keys.js';
export * from './leases/leases.js';
export * from './queues/registry.js';
export * from './queues/settings.js';
export * from './results/end-watcher.js';
export * from './retention/trim.js';
export * from './runs/run-store.js';
export * from './runs/run-writer.js';
export * from './scripts/call-size.js';
export * from './scripts/script.js';
export * from './tasks/find-task.js';
export * from './tasks/shard-moves.js';
export * from './tasks/stored-options.js';
export * from './tasks/task-control.js';
export * from './tasks/task-reader.js';
export * from './upkeep/sweep.js';

/** BullMQ's own code takes long to load, and is needed only for other clients' jobs. */
export const loadStockBridge = () => import('./stock/bridge.js');
