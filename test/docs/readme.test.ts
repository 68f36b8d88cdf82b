import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN } from '../cli/command.js';
import { ROOT, startProcess } from '../support/processes.js';
import { useRedis } from '../support/redis.js';
import { usePage } from './project.js';
import { openTerminal } from './terminal.js';

const { folder, blocks } = usePage('README.md');
const redis = useRedis();

test("the README's example gets its result and cancels its reminder", async () => {
  const options = { cwd: folder, env: { REDIS_URL: redis.url } };
  startProcess(BIN, ['worker', 'tasks.ts'], options);
  const main = startProcess(join(folder, 'main.mts'), [], options);
  expect(await main.exited, main.stderr).toBe(0);
  expect(main.stdout).toMatch(/^\d{4}-.+Z\ncancelled\n$/);
});

test("the README's workflow waits for its signal, and gives the result that is shown", async () => {
  const options = { cwd: folder, env: { REDIS_URL: redis.url } };
  startProcess(BIN, ['worker', 'tasks.ts'], options);
  const { code } = blocks.find(({ heading, language }) => heading === 'A workflow' && language === 'sh')!;
  const terminal = openTerminal(folder, { ...process.env, ...options.env });
  await terminal.run(code.replaceAll('npx drover', `"${ROOT}node_modules/.bin/tsx" "${BIN}"`), 90_000);
  await terminal.shows(/# (.*)/.exec(code)![1]!);
}, 120_000);
