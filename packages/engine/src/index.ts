export * from './claim.js';
export * from './end-watcher.js';
export * from './engine.js';
export * from './exchange.js';
export * from './layout.js';
export * from './leases.js';
export * from './mailbox.js';
export * from './new-task.js';
export * from './nodes.js';
export * from './outbox-status.js';
export * from './outbox.js';
export * from './prepare-task.js';
export * from './queue-registry.js';
export * from './queue-settings.js';
export * from './routing.js';
export * from './run-store.js';
export * from './run-writer.js';
export * from './script.js';
export * from './stored-options.js';
export * from './strays.js';
export * from './sweep.js';
export * from './task-control.js';
export * from './task-reader.js';
export * from './task-writer.js';
export * from './work-listener.js';

/** BullMQ's own code takes long to load, and is needed only for other clients' jobs. */
export const loadStockBridge = () => import('./stock-bridge.js');
