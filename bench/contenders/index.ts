import type { Run } from '../harness.js';
import type { Setup, System } from './system.js';

// Each is loaded on first use, so that a contender's process holds no other library.

export const drover = async (run: Run, setup?: Setup) => (await import('./drover.js')).drover(run, setup);

export const withoutEvents: System = (run, setup) => drover(run, { ...setup, bullmqEvents: false });

export const bullmq: System = async (...args) => (await import('./bullmq.js')).programOn()(...args);

export const batched: System = async (...args) => {
  const [{ programOn }, { batchedBackend }] = await Promise.all([import('./bullmq.js'), import('drovermq/bullmq')]);
  return programOn(batchedBackend)(...args);
};

export const beeQueue: System = async (...args) => (await import('./bee-queue.js')).beeQueue(...args);

export const groupmq: System = async (...args) => (await import('./groupmq.js')).groupmq(...args);
