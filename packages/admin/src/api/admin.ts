import type { Blobs, Duration, Producer } from '@drover/core';
import type { ClientOptions, RedisSource } from '@drover/redis';
import type { SingletonAdmin } from '@drover/singleton';
import type { AuditAdmin } from './audit.js';
import type { EncryptionAdmin } from './encryption.js';
import type { NodeAdmin, ScheduleAdmin, TokenAdmin } from './fleet.js';
import type { KeyAdmin, QueueAdmin } from './queues.js';
import type { SharedLimitAdmin } from './shared-limits.js';
import type { Stats, StatsQuery } from './stats.js';
import type { TaskAdmin } from './tasks.js';
import type { WorkflowAdmin } from './workflows.js';

export interface AdminOptions extends ClientOptions {
  /** How long one call to Redis keeps trying. 5 seconds by default. */
  timeout?: Duration;
  /** The `lockServers` of singletons that have them, which are not found otherwise. */
  lockServers?: RedisSource[];
  /** Who the audit log says made this client's changes. `user@host` by default. */
  actor?: string;
}

/**
 * Every read and change that an operator can make.
 * A `get` of something that does not exist gives `undefined`; a change to it rejects with `NOT_FOUND`, and a change that
 * its state does not allow with `CONFLICT`.
 */
export interface Admin {
  readonly namespace: string;
  readonly queues: QueueAdmin;
  readonly keys: KeyAdmin;
  readonly sharedLimits: SharedLimitAdmin;
  readonly tasks: TaskAdmin;
  readonly workflows: WorkflowAdmin;
  readonly schedules: ScheduleAdmin;
  readonly nodes: NodeAdmin;
  readonly singletons: SingletonAdmin;
  readonly blobs: Blobs;
  readonly tokens: TokenAdmin;
  readonly encryption: EncryptionAdmin;
  readonly audit: AuditAdmin;
  /** A producer on the same Redis, for enqueueing, signals and results. It closes with the admin. */
  readonly producer: Producer;
  /** Outcomes, waits, run times and backlogs over a range of time: by the minute for a day, and by the hour for 30 days. */
  stats(query?: StatsQuery): Promise<Stats>;
  /** Redis's clock, which every time in a report is on. */
  time(): Promise<Date>;
  /** Rejects if Redis is away, is a replica or is `INCOMPATIBLE`. On a cluster it asks one primary. */
  ping(): Promise<void>;
  /** The format of the namespace's stored data. */
  format(): Promise<number>;
  /**
   * Raises the namespace to the newest format, which version 0.1 cannot read and which cannot be undone. Rejects with
   * `CONFLICT` while a node of that version is live. It is safe to repeat.
   */
  upgrade(): Promise<Upgrade>;
  /** Examines the deployment. A Redis that cannot be reached is a finding, not a rejection. */
  doctor(): Promise<Finding[]>;
  close(): Promise<void>;
}

/** Formats. They are equal if there was nothing to do. */
export interface Upgrade {
  from: number;
  to: number;
}

export interface Finding {
  check:
    | 'connection'
    | 'version'
    | 'eviction'
    | 'persistence'
    | 'memory'
    | 'clock'
    | 'format'
    | 'encryption'
    | 'queues'
    | 'schedules';
  status: 'ok' | 'warning' | 'problem';
  /** What was found. */
  message: string;
  /** What to do about it. */
  advice?: string;
}
