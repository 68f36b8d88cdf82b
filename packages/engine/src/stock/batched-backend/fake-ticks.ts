import type { Socket } from 'node:net';
import { runFakeTicksWhile } from '@drover/core';

// BullMQ's connections wait for `process.nextTick`, which Sinon and Jest fake by default.

/** For the opening or closing of connections. */
export function withTicks(work: Promise<void>): Promise<void> {
  let isBusy = true;
  const finish = () => (isBusy = false);
  work.then(finish, finish);
  runFakeTicksWhile(() => isBusy);
  return work;
}

const ignore = () => {};

/** Node hands data over at once only on a socket that has seen `on('data')`, and ioredis uses `prependListener`. */
export function readWithoutTicks(client: object): void {
  (client as { stream?: Socket }).stream?.on('data', ignore).off('data', ignore);
}
