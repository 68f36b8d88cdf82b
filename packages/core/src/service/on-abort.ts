const abortListeners = new WeakMap<AbortSignal, Set<() => unknown>>();

/** One signal may cover thousands of calls. A listener for each would be slow to add, and Node would warn of a leak. */
export function onAbort(signal: AbortSignal, listener: () => unknown): () => void {
  const listeners = abortListeners.get(signal) ?? new Set();
  if (!abortListeners.has(signal)) {
    abortListeners.set(signal, listeners);
    // Newest first, so that work leaves a pool's backlog before what is ahead of it makes room.
    signal.addEventListener('abort', () => [...listeners].reverse().forEach((notify) => notify()), { once: true });
  }
  listeners.add(listener);
  return () => listeners.delete(listener);
}
