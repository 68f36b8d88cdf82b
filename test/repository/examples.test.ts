import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT, startProcess } from '../support/processes.js';
import { startRedisServer } from '../support/redis.js';
import { find } from './checkout.js';

// The tour needs the workers that scripts/start runs, and is tested with it.
const EXAMPLES = find('examples', /^examples\/(?!tour\/)[^/]+\/main\.ts$/);

test.each(EXAMPLES)('%s runs to its end', async (example) => {
  const redis = await startRedisServer();
  onTestFinished(() => redis.stop('SIGKILL'));
  const run = startProcess(join(ROOT, example), [], { env: { REDIS_URL: redis.url } });
  expect(await run.exited, run.stdout + run.stderr).toBe(0);
  expect(run.stdout).not.toBe('');
});
