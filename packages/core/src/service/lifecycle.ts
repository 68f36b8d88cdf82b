export interface Service {
  start(): Promise<void>;
  stop(): Promise<void>;
}

export interface Startup {
  /** Aborted the moment `stop()` is called, so that a start that is waiting can give up. */
  readonly stopping: AbortSignal;
  /** Registers what undoes the step just taken. These run last first, at `stop()` or when the start fails. */
  readonly defer: (cleanup: () => unknown) => void;
}

/** The one lifecycle of every service: `start` and `stop` are safe to repeat and to race, and a service can restart. */
export function lifecycle(startUp: (startup: Startup) => void | Promise<void>): Service {
  let current: { started: Promise<void>; stopping: AbortController; cleanups: (() => unknown)[] } | undefined;
  let stopped: Promise<void> = Promise.resolve();

  function start(): Promise<void> {
    if (current) return current.started;
    const stopping = new AbortController();
    const cleanups: (() => unknown)[] = [];
    const started = stopped.catch(ignore).then(async () => {
      try {
        if (!stopping.signal.aborted) {
          await startUp({ stopping: stopping.signal, defer: (step) => cleanups.push(step) });
        }
      } catch (error) {
        const wasStopped = stopping.signal.aborted;
        stopping.abort();
        await unwind(cleanups).catch(ignore);
        if (current?.stopping === stopping) current = undefined;
        if (!wasStopped) throw error;
      }
    });
    current = { started, stopping, cleanups };
    return started;
  }

  function stop(): Promise<void> {
    if (!current) return stopped.catch(ignore);
    const { started, stopping, cleanups } = current;
    current = undefined;
    stopping.abort();
    stopped = started.catch(ignore).then(() => unwind(cleanups));
    return stopped;
  }

  return { start, stop };
}

/** Runs every cleanup even if some fail, then throws the first failure. */
async function unwind(cleanups: (() => unknown)[]): Promise<void> {
  const failures: unknown[] = [];
  for (const cleanup of cleanups.splice(0).reverse()) {
    try {
      await cleanup();
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
}

function ignore(): void {}
