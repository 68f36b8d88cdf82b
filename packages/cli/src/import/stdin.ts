import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { settlesWithin } from '@drover/core';
import { remark } from '../terminal/output.js';

const SHORT_PATIENCE = 300;
const SOCKET_PATIENCE = 3000;
const STAYED_SILENT =
  'Stdin stayed silent, so the task has no input. Pass --no-input to say so, or --file - to wait for rows.';

/**
 * Whether stdin has anything to read, which is left there. Cron and CI give a command an empty pipe. A silent pipe may have
 * a slow query behind it, so if `patient` it is waited for, as `cat` would. A parent that is a Node program gives a socket,
 * and leaves it open whether or not it means to write, so there only a long silence means no input.
 */
export async function hasRowsOnStdin({ patient }: { patient: boolean }): Promise<boolean> {
  const kind = fstatSync(0);
  if (kind.isFile()) return kind.size > 0;
  if (!kind.isFIFO() && !kind.isSocket()) return false;

  const readable = once(process.stdin, 'readable');
  const isSilentFor = async (millis: number) => {
    if (await settlesWithin(readable, millis)) return false;
    // After a stall, the timer fires before input that has long been there is read.
    await nextTurn();
    return process.stdin.readableLength === 0;
  };
  if (!patient) {
    if ((await isSilentFor(SHORT_PATIENCE)) && kind.isFIFO()) remark(STAYED_SILENT);
  } else if (kind.isFIFO()) {
    const hint = setTimeout(remark, 2000, 'Waiting for rows on stdin. For one task without input, pass --no-input.');
    await readable.finally(() => clearTimeout(hint));
  } else if (await isSilentFor(SOCKET_PATIENCE)) {
    remark(STAYED_SILENT);
  }
  return process.stdin.readableLength > 0;
}
