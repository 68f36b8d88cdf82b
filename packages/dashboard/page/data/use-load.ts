import { useEffect, useState } from 'preact/hooks';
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
 * Loads now, when `subject` changes, after a `refresh`, and `every` so many milliseconds after each answer. It also loads
 * when `stage` changes, but then the value stays until the next one is there.
 */
export function useLoad<Value>(
  subject: string,
  load: (signal: AbortSignal) => Promise<Value>,
  { every = 0, whileHidden = false, stage = '' } = {},
): Load<Value> {
  const [latest, setLatest] = useState<Load<Value> & { subject?: string }>({});
  const change = changes.use();

  useEffect(() => {
    const leaving = new AbortController();
    let timer: number | undefined;

    async function run(): Promise<void> {
      const outcome: Load<Value> = await load(leaving.signal).then(
        (value) => ({ value }),
        (error: Error) => ({ error }),
      );
      if (leaving.signal.aborted) return;
      setLatest((before) => ({ subject, value: before.subject === subject ? before.value : undefined, ...outcome }));
      runLater();
    }

    function runLater(): void {
      if (every > 0) {
        timer = window.setTimeout(() => (document.hidden && !whileHidden ? runLater() : void run()), every);
      }
    }

    void run();
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [subject, stage, change, every]);

  return latest.subject === subject ? latest : {};
}
