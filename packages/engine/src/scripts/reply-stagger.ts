import { nextTick, nextTurn } from '@drover/core';

/**
 * Parts replies that arrive together. If their callers resumed together they would call again together, and Node and
 * Redis would take turns to work instead of working at once.
 */
export class ReplyStagger {
  private isTaken = false;

  /** The first to come passes. The others get a promise, and resume after the calls that the first one leads to. */
  pass(): Promise<void> | undefined {
    if (this.isTaken) return new Promise((resolve) => nextTick(() => nextTurn(resolve)));
    this.isTaken = true;
    nextTick(() => (this.isTaken = false));
    return undefined;
  }
}
