import { checkRelease, invalid, type Handler, type Logger } from '@drover/core';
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

export function checkPool(pool: Pool): Attachable {
  if (typeof pool !== 'object' || pool === null || !(ATTACH in pool)) {
    throw invalid('Each of pools', 'the result of createPool', pool);
  }
  checkRelease(pool, `Pool "${pool.name}"`);
  return pool as Attachable;
}

export function attachPool(pool: Pool, options: AttachOptions): PoolAttachment {
  return checkPool(pool)[ATTACH](options);
}
