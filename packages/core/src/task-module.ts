import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Deps } from './context.js';
import { messageOf } from './error-record.js';
import { DroverError } from './errors.js';
import { isSchedule, type ScheduleDefinition } from './schedule-definition.js';
import { isTask, type AnyTask } from './task-definition.js';
import { checkFunction } from './validate.js';

/** What a module for `drover worker` or a pool exports. */
export interface TaskModule {
  /** Those that have a handler. Contracts are left out. */
  tasks: AnyTask[];
  schedules: ScheduleDefinition[];
  setup?: () => Deps | Promise<Deps>;
  teardown?: (deps: Deps) => unknown;
  config?: unknown;
}

/** As with an import in TypeScript, a `.js` path that does not exist finds the `.ts` beside it. */
export function modulePath(module: string | URL): string {
  const path = module instanceof URL || module.startsWith('file:') ? fileURLToPath(module) : resolve(module);
  const source = path.replace(/\.([cm]?)js$/, '.$1ts');
  return !existsSync(path) && existsSync(source) ? source : path;
}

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

/** Finds definitions among a module's exports, and one level down in exported arrays and the default export. */
export function toTaskModule(exported: Record<string, unknown>): TaskModule {
  const { default: main } = exported;
  const isBag = typeof main === 'object' && !Array.isArray(main) && !isTask(main) && !isSchedule(main);
  const members: Record<string, unknown> = { ...(isBag && main), ...exported };
  const values = [...new Set(Object.values(members).flat())];
  const hook = <Hook>(name: string) =>
    members[name] === undefined ? undefined : (checkFunction(members[name], `The export ${name}`) as Hook);
  return {
    tasks: values.filter(isTask).filter((task) => task.run),
    schedules: values.filter(isSchedule),
    setup: hook('setup'),
    teardown: hook('teardown'),
    config: members.config,
  };
}
