export type { OutboxClient } from './insert.js';
export { createOutbox, type Outbox, type OutboxOptions } from './outbox.js';
export type { PostgresPool } from './pg.js';
export type { OutboxStatus } from './status.js';
