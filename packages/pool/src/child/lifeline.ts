import { Worker } from 'node:worker_threads';

/** It has a thread of its own, because a handler may hold the main one for ever. */
const WATCHDOG = `
  const parent = require('node:worker_threads').workerData;
  setInterval(() => process.ppid === parent || process.kill(-process.pid, 'SIGKILL'), 200);
`;

/** Ends this process, and those that it started, when its parent goes. Windows does that by itself. */
export function dieWithParent(parent: number): void {
  if (process.platform === 'win32') return;
  process.once('disconnect', () => process.kill(-process.pid, 'SIGKILL'));
  new Worker(WATCHDOG, { eval: true, workerData: parent, execArgv: [], env: {} }).unref();
}
