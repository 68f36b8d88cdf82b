// Apart from the rest of `core`, so that only the command and a pool's process reach tsx, and no bundler does.
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../errors/error-record.js';
import { DroverError } from '../errors/drover-error.js';
import { modulePath, toTaskModule, type TaskModule } from '../definitions/task-module.js';

/** With `fresh`, the module and the local files that it imports are evaluated again. */
export async function loadTaskModule(module: string | URL, { fresh = false } = {}): Promise<TaskModule> {
  const path = modulePath(module);
  if (!existsSync(path)) throw new DroverError('INVALID_ARGUMENT', `The module ${path} does not exist.`);
  try {
    return toTaskModule(await importFile(path, fresh));
  } catch (cause) {
    throw new DroverError('INVALID_ARGUMENT', `The module ${path} could not be loaded: ${messageOf(cause)}`, { cause });
  }
}

async function importFile(path: string, fresh: boolean): Promise<Record<string, unknown>> {
  const url = pathToFileURL(path).href;
  if (!fresh && !/\.[cm]?tsx?$/.test(path)) return import(url);
  if (isCommonJs(path)) {
    // Through `tsImport`, each of its stack frames would be a data: URL that holds the whole file.
    const { register } = await import('tsx/cjs/api');
    return register({ namespace: randomUUID() }).require(path, import.meta.url) as Record<string, unknown>;
  }
  const { tsImport } = await import('tsx/esm/api');
  return tsImport(url, import.meta.url);
}

/** Node's rule: the extension, or else the `type` in the nearest package.json. */
function isCommonJs(path: string): boolean {
  if (/\.[cm][jt]s$/.test(path)) return /\.c[jt]s$/.test(path);
  for (let folder = dirname(path); ; folder = dirname(folder)) {
    const manifest = join(folder, 'package.json');
    if (existsSync(manifest)) {
      return (JSON.parse(readFileSync(manifest, 'utf8')) as { type?: string }).type !== 'module';
    }
    if (folder === dirname(folder)) return true;
  }
}
