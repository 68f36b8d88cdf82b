import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { watchSources } from '../src/services/source-watcher.js';

test('a folder that was made after the start is watched from the next change', async () => {
  const root = mkdtempSync(join(tmpdir(), 'drover-watch-'));
  let changes = 0;
  const stop = watchSources(root, () => changes++);
  onTestFinished(() => (stop(), rmSync(root, { recursive: true })));

  mkdirSync(join(root, 'lib'));
  writeFileSync(join(root, 'tasks.ts'), '');
  await expect.poll(() => changes).toBe(1);
  writeFileSync(join(root, 'lib/mail.ts'), '');
  await expect.poll(() => changes).toBe(2);
});
