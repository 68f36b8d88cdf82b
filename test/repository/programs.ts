import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The path of the first of these programs that is on PATH. Without one the caller skips, which CI does not allow. */
export function findProgram(...names: string[]): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (found) return found;
  if (process.env.CI) throw new Error(`There is no ${names[0]} on PATH, and CI skips no test.`);
  console.warn(`There is no ${names[0]} on PATH, so the tests that need it are skipped.`);
  return undefined;
}
