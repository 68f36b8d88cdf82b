export { createOutbox, type Outbox, type OutboxClient, type OutboxOptions, type OutboxStatus } from '@drover/postgres';
