import type { SingletonDirectory } from '@drover/singleton';
import type { SingletonAdmin, SingletonReport } from './api/fleet.js';

export function createSingletonAdmin(directory: SingletonDirectory): SingletonAdmin {
  return {
    async list() {
      const all: SingletonReport[] = [];
      let cursor: string | undefined;
      do {
        const page = await directory.list({ cursor });
        all.push(...page.items);
        cursor = page.cursor;
      } while (cursor !== undefined);
      return all;
    },
    pause: (name) => directory.pause(name),
    resume: (name) => directory.resume(name),
    runNow: (name) => directory.runNow(name),
    remove: (name) => directory.remove(name),
  };
}
