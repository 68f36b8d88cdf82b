import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { INSTALL_TIMEOUT, MAIN_JOB, newApplication, newClone, npmInstall, run, useScratch } from './installation.js';

const redis = useRedis();
const scratch = useScratch();

test('it installs from a clone that has no node_modules, and runs', { timeout: INSTALL_TIMEOUT }, async () => {
  const clone = await newClone(scratch);
  const app = newApplication(join(scratch, 'app'));
  await npmInstall(app, `git+file://${clone}`);

  const node = async (file: string) =>
    JSON.parse((await run(app, process.execPath, [file], { env: { REDIS_URL: redis.url } })).stdout);
  expect(await node('import.mjs')).toEqual(MAIN_JOB);
  expect(await node('dashboard.mjs')).toMatchObject({ 'main.js': 200 });
});
