import { invalid, type Handler, type Logger } from '@drover/core';
import type { Registry } from 'prom-client';
import type { Pool } from './types.js';

export interface AttachOptions {
  registry?: Registry;
  /** Used unless the pool was given its own. */
  logger: Logger;
}

/** A started pool, as a worker sees it. */
export interface PoolAttachment {
  /** One for each task that the module exports. They share one `Capacity`. */
  handlers(): Handler[];
  describe(): { name: string; size: number; strategy: string; busy: number; backlog: number };
  /** Why it cannot keep a process, while it cannot. */
  outage(): Error | undefined;
  detach(): void;
}

/** A registered symbol, because the pool may come from another copy of the package than the worker. */
export const ATTACH = Symbol.for('drovermq.attachPool');

interface Attachable {
  [ATTACH](options: AttachOptions): PoolAttachment;
}

export function isPool(value: unknown): value is Pool & Attachable {
  return typeof value === 'object' && value !== null && ATTACH in value;
}

export function attachPool(pool: Pool, options: AttachOptions): PoolAttachment {
  if (!isPool(pool)) throw invalid('Each of pools', 'the result of createPool', pool);
  return pool[ATTACH](options);
}
