import { DroverError } from '@drover/core';
import { ConnectionLost, isRefused } from '@drover/redis';
import type { Redis } from 'ioredis';

export type Wait = Promise<number>;

const ADVICE = 'The replicas option needs it: allow WAIT, or leave the option out.';
const trials = new WeakMap<Redis, Promise<unknown>>();
const lastWaits = new WeakMap<Redis, Wait>();

/** Some hosts have no WAIT. Asked before the first write, so that a refusal leaves nothing behind. */
export function checkWaitIsAllowed(server: Redis): Promise<unknown> {
  const trial =
    trials.get(server) ??
    server.wait(0, 1).catch((error: unknown) => {
      trials.delete(server);
      if (!isRefused(error)) throw error;
      throw new DroverError(
        'REDIS_ERROR',
        `Redis refused WAIT (${error.message.trim()}). ${ADVICE} Nothing was written.`,
      );
    });
  trials.set(server, trial);
  return trial;
}

export function lastWait(server: Redis): Wait | undefined {
  return lastWaits.get(server);
}

/** How many replicas have a write that was made on `server`. `sentAfter` was its last WAIT when the write was sent. */
export async function countReplicas(
  server: Redis,
  sentAfter: Wait | undefined,
  replicas: number,
  timeout: number,
): Promise<number> {
  // A WAIT holds up its connection, so batches share one: any that was sent after the write covers it.
  if (lastWait(server) === sentAfter) lastWaits.set(server, server.wait(replicas, timeout));
  try {
    return (await lastWait(server)) ?? 0;
  } catch (error) {
    // The write was made, so this must not pass for its refusal, or for a command that was never sent.
    if (!isRefused(error)) throw new ConnectionLost('The primary was lost before its replicas had confirmed the write');
    trials.delete(server);
    const message = `The write reached the primary, but Redis refused WAIT (${error.message.trim()}). ${ADVICE}`;
    throw new DroverError('OUTCOME_UNKNOWN', message);
  }
}
