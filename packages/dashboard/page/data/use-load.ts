import { useEffect, useState } from 'preact/hooks';
import { createPace } from './pace.js';
import { createStore } from './store.js';

/** Neither: loading. Both: the latest refresh failed, and `value` is from before it. */
export interface Load<Value> {
  value?: Value;
  error?: Error;
}

const changes = createStore(0);

/** Everything on the page loads again, as after an operator's change. */
export const refresh = () => changes.set(changes.get() + 1);

/**
 * Loads now, when `subject` changes, after a `refresh`, and `every` so many milliseconds after each answer, or later
 * if answers are slow or the tab is hidden. It also loads when `stage` changes, but then the value stays until the next one is there.
 */
export function useLoad<Value>(
  subject: string,
  load: (signal: AbortSignal) => Promise<Value>,
  { every = 0, stage = '' } = {},
): Load<Value> {
  const [latest, setLatest] = useState<Load<Value> & { subject?: string }>({});
  const change = changes.use();

  useEffect(() => {
    const leaving = new AbortController();
    const pauseAfter = createPace(every);
    let timer: number | undefined;

    async function run(): Promise<void> {
      const began = performance.now();
      const outcome: Load<Value> = await load(leaving.signal).then(
        (value) => ({ value }),
        (error: Error) => ({ error }),
      );
      if (leaving.signal.aborted) return;
      setLatest((before) => ({ subject, value: before.subject === subject ? before.value : undefined, ...outcome }));
      // The end of an outage should show at once, however long its requests hung.
      if (every > 0) runAfter(pauseAfter(outcome.error ? 0 : performance.now() - began));
    }

    function runAfter(pause: number): void {
      timer = window.setTimeout(() => (document.hidden ? runAfter(every) : void run()), pause);
    }

    void run();
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [subject, stage, change, every]);

  return latest.subject === subject ? latest : {};
}
