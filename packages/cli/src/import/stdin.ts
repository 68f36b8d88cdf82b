import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { settlesWithin } from '@drover/core';
import { remark } from '../terminal/output.js';

const PATIENCE = 300;

/**
 * Whether stdin has anything to read, which is left there. Cron and CI give a command an empty pipe, and Node gives it a
 * socket that stays open. A silent pipe may have a slow query behind it, so if `patient` it is waited for, as `cat` would.
 */
export async function hasRowsOnStdin({ patient }: { patient: boolean }): Promise<boolean> {
  const kind = fstatSync(0);
  if (kind.isFile()) return kind.size > 0;
  if (!kind.isFIFO() && !kind.isSocket()) return false;

  const readable = once(process.stdin, 'readable');
  const isPrompt = await settlesWithin(readable, PATIENCE);
  // After a stall, the timer fires before input that has long been there is read.
  await nextTurn();
  if (!isPrompt && patient && kind.isFIFO() && process.stdin.readableLength === 0) {
    const hint = setTimeout(remark, 2000, 'Waiting for rows on stdin. For one task without input, pass --no-input.');
    await readable.finally(() => clearTimeout(hint));
  }
  return process.stdin.readableLength > 0;
}
