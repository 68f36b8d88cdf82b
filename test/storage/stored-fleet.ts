import { readFileSync } from 'node:fs';
import { createAdmin } from 'drovermq';
import { beforeEach, onTestFinished } from 'vitest';
import type { useFleet } from '../support/fleet.js';
import { NAMESPACE } from './definitions.js';
import { loadKeys } from './snapshot.js';

/** Loads a fixture into the fleet's Redis before each test of the calling suite. */
export function useFixture({ redis }: ReturnType<typeof useFleet>, name: string) {
  const fixture = JSON.parse(readFileSync(new URL(`./fixtures/${name}.json`, import.meta.url), 'utf8'));
  const tasks: Record<string, { id: string; state: string }> = fixture.tasks;

  beforeEach(async () => {
    redis.namespace = NAMESPACE;
    await loadKeys(redis.client, fixture.keys);
  });

  function openAdmin() {
    const admin = createAdmin(redis.options);
    onTestFinished(() => admin.close());
    return admin;
  }

  return { fixture, tasks, idOf: (task: string) => tasks[task]!.id, openAdmin };
}
