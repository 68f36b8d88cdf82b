import { startTimer } from './real-timers.js';

const MAX_TIMEOUT = 2 ** 31 - 1;

/** `setTimeout` for any length: Node fires at once past 24.8 days. Returns the function that cancels it. */
export function after(millis: number, callback: () => void): () => void {
  if (!(millis > MAX_TIMEOUT)) return startTimer(Math.max(0, millis), callback);
  let cancel = startTimer(MAX_TIMEOUT, () => (cancel = after(millis - MAX_TIMEOUT, callback)));
  return () => cancel();
}

/** Resolves after `millis`, or as soon as `signal` aborts. It never rejects. */
export function pause(millis: number, signal?: AbortSignal, timer = after): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const finish = () => {
      cancel();
      signal?.removeEventListener('abort', finish);
      resolve();
    };
    const cancel = timer(millis, finish);
    signal?.addEventListener('abort', finish);
  });
}

/** Whether `work` settles, either way, within `millis`. */
export function settlesWithin(work: Promise<unknown>, millis: number): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = after(millis, () => resolve(false));
    const settled = () => {
      cancel();
      resolve(true);
    };
    work.then(settled, settled);
  });
}

export interface Deferred<Value> {
  promise: Promise<Value>;
  resolve: (value: Value) => void;
  reject: (error: unknown) => void;
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<Value = void>(): Deferred<Value> {
  const parts = {} as Deferred<Value>;
  parts.promise = new Promise((resolve, reject) => {
    parts.resolve = resolve;
    parts.reject = reject;
  });
  return parts;
}
