import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Deps } from '../run/context.js';
import { isSchedule, type ScheduleDefinition } from './schedule.js';
import { isTask, type AnyTask } from './task.js';
import { checkFunction } from '../errors/validate.js';

/** What a module for `drover worker` or a pool exports. */
export interface TaskModule {
  /** Those that have a handler. Contracts are left out. */
  tasks: AnyTask[];
  schedules: ScheduleDefinition[];
  setup?: () => Deps | Promise<Deps>;
  teardown?: (deps: Deps) => unknown;
  config?: unknown;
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

/** As with an import in TypeScript, a `.js` path that does not exist finds the `.ts` beside it. */
export function modulePath(module: string | URL): string {
  const path = module instanceof URL || module.startsWith('file:') ? fileURLToPath(module) : resolve(module);
  const source = path.replace(/\.([cm]?)js$/, '.$1ts');
  return !existsSync(path) && existsSync(source) ? source : path;
}
