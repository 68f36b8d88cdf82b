import { promiseHooks } from 'node:v8';
import { nextTick, nextTurn } from '@drover/core';

/** Resolves once every promise callback that can run has run. */
export const drain = () => new Promise<void>(nextTick);

export const yieldTurn = () => new Promise<void>(nextTurn);

const ignore = () => {};

/**
 * Lets none of the promises that `work` settles count as an unhandled rejection. The function may come to await one
 * later, and a stored error would otherwise end each process that the run wakes in. `work` may await only `drain`.
 */
export async function quietly(work: () => unknown): Promise<void> {
  // In a turn of its own, no other code's promises settle.
  await yieldTurn();
  const settled: Promise<unknown>[] = [];
  const stop = promiseHooks.onSettled((promise) => void settled.push(promise)) as () => void;
  try {
    await work();
    await drain();
  } finally {
    stop();
  }
  for (const promise of settled) void Promise.prototype.then.call(promise, undefined, ignore);
}
