import { createProducer, createWorker, type ProducerOptions, type WorkerEvents, type WorkerOptions } from 'drovermq';
import { expect, onTestFinished } from 'vitest';
import { useRedis } from './redis.js';

/** A real Redis for the calling file, with producers and workers on it that end when their test does. */
export function useFleet(redisArgs: string[] = []) {
  const redis = useRedis(redisArgs);

  function producer(options: ProducerOptions = {}) {
    const created = createProducer({ ...redis.options, timeout: '30s', ...options });
    onTestFinished(() => created.close());
    return created;
  }

  /** Not started yet. `seen` gathers its events by name. */
  function idleWorker(options: WorkerOptions) {
    const created = createWorker({ ...redis.options, scheduler: false, shutdownTimeout: '1s', ...options });
    const seen = <Name extends keyof WorkerEvents>(name: Name) => {
      const events: WorkerEvents[Name][] = [];
      created.on(name, (event) => events.push(event));
      return events;
    };
    onTestFinished(() => created.stop());
    return Object.assign(created, { seen });
  }

  async function worker(options: WorkerOptions) {
    const created = idleWorker(options);
    await created.start();
    return created;
  }

  return { redis, producer, idleWorker, worker };
}

/** Resolves with the task's description once it is in `state`. */
export async function reaches(producer: ReturnType<typeof createProducer>, id: string, state: string) {
  let info: Awaited<ReturnType<typeof producer.get>>;
  await expect.poll(async () => (info = await producer.get(id))?.state).toBe(state);
  return info!;
}

/**
 * Gives a wait for the call of a task's handler, among those from now on. The state 'running' is no proof of one: Redis
 * shows it before the worker has read the claim, and while the task is prefetched.
 */
export function watchStarts(worker: ReturnType<typeof createWorker>) {
  const ids: string[] = [];
  worker.on('task:started', ({ id }) => ids.push(id));
  return (id: string) => expect.poll(() => ids).toContain(id);
}

/** Resolves with the reason when the signal aborts. */
export function aborted(signal: AbortSignal): Promise<{ code?: string }> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve(signal.reason);
    signal.addEventListener('abort', () => resolve(signal.reason));
  });
}
