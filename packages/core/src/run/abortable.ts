import { hasCode } from '../errors/drover-error.js';

/** Why a run has to stop, if it has to, and the source of its `ctx.signal`. */
export class Abortable {
  /** Unlike the signal's reason it can change, and the listeners hear of that: see `supersedes`. */
  abortReason: Error | undefined;
  #firstReason: Error | undefined;
  #controller: AbortController | undefined;
  #listeners: Set<(reason: Error) => void> | undefined;

  /** Made at first use: an AbortController costs more than all the rest of a short task. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#firstReason) this.#controller.abort(this.#firstReason);
    return this.#controller.signal;
  }

  abort(reason: Error): void {
    if (this.abortReason && !supersedes(reason, this.abortReason)) return;
    this.abortReason = reason;
    this.#firstReason ??= reason;
    this.#controller?.abort(reason);
    this.#listeners?.forEach((listener) => listener(reason));
  }

  /** Unlike a signal, it takes thousands of listeners at no cost. Returns the function that stops listening. */
  onAbort(listener: (reason: Error) => void): () => void {
    const listeners = (this.#listeners ??= new Set()).add(listener);
    return () => listeners.delete(listener);
  }
}

/** A cancelled workflow goes on, to undo its steps, so it must still hear that it has to stop. */
function supersedes(reason: Error, earlier: Error): boolean {
  return hasCode(earlier, 'TASK_CANCELLED') && hasCode(reason, 'STOPPED', 'LEASE_LOST');
}
