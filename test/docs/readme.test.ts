import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN } from '../cli/command.js';
import { startProcess } from '../support/processes.js';
import { useRedis } from '../support/redis.js';
import { usePage } from './project.js';

const { folder } = usePage('README.md');
const redis = useRedis();

test("the README's example gets its result and cancels its reminder", async () => {
  const options = { cwd: folder, env: { REDIS_URL: redis.url } };
  startProcess(BIN, ['worker', 'tasks.ts'], options);
  const main = startProcess(join(folder, 'main.mts'), [], options);
  expect(await main.exited, main.stderr).toBe(0);
  expect(main.stdout).toMatch(/^\d{4}-.+Z\ncancelled\n$/);
});
