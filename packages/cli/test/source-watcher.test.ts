import fs, { mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { silentLogger } from '@drover/core';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { createSourceWatcher } from '../src/services/source-watcher.js';

let root: string;

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), '.drover-watch-'));
  return () => rmSync(root, { recursive: true });
});

function write(path: string, text = ''): void {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text);
}

async function startWatcher(folder = root) {
  const [changed, warn] = [vi.fn(), vi.fn()];
  const watcher = createSourceWatcher(folder, { ...silentLogger, warn }, changed);
  onTestFinished(() => watcher.stop());
  await watcher.start();
  return { warn, reloads: () => changed.mock.calls.length };
}

function spyOnWatches() {
  const spy = vi.spyOn(fs, 'watch');
  syncBuiltinESMExports();
  onTestFinished(() => (spy.mockRestore(), syncBuiltinESMExports()));
  return spy;
}

test('a file is watched however many folders come before it', async () => {
  for (let n = 0; n < 600; n++) write(`lib${n}/index.ts`);
  write('lib599/deep/mail.ts');
  const { reloads } = await startWatcher();
  write('lib599/deep/mail.ts', 'changed');
  await expect.poll(reloads).toBe(1);
});

test('a folder that is made after the start is watched', async () => {
  const { reloads } = await startWatcher();
  write('lib/deep/mail.ts');
  await expect.poll(reloads).toBe(1);
  write('lib/deep/mail.ts', 'changed');
  await expect.poll(reloads).toBe(2);
});

test('a save that renames a new file over the old one counts each time, as does a delete', async () => {
  write('tasks.ts');
  const { reloads } = await startWatcher();
  for (const save of [1, 2]) {
    write('tasks.ts.tmp', `save ${save}`);
    renameSync(join(root, 'tasks.ts.tmp'), join(root, 'tasks.ts'));
    await expect.poll(reloads).toBe(save);
  }
  rmSync(join(root, 'tasks.ts'));
  await expect.poll(reloads).toBe(3);
});

test("the module's folder may be a link", async () => {
  write('app/tasks.ts');
  symlinkSync(join(root, 'app'), join(root, 'current'));
  const { reloads } = await startWatcher(join(root, 'current'));
  write('app/tasks.ts', 'changed');
  await expect.poll(reloads).toBe(1);
});

// Other systems watch a whole tree with one handle.
const onLinux = test.runIf(process.platform === 'linux');

onLinux('node_modules and hidden folders take no watches', async () => {
  for (const folder of ['lib', 'node_modules/a', 'lib/node_modules', '.git/hooks']) write(`${folder}/index.js`);
  const watches = spyOnWatches();
  await startWatcher();
  expect(new Set(watches.mock.calls.map(([path]) => path))).toEqual(new Set([root, join(root, 'lib')]));
});

onLinux("the system's limit on watches is reported once, and what is watched still reloads", async () => {
  for (const folder of ['a', 'b', 'c']) write(`${folder}/index.ts`);
  const { watch } = fs;
  const err = Object.assign(new Error('System limit for number of file watchers reached'), { code: 'ENOSPC' });
  spyOnWatches().mockImplementation((...args) => {
    if (args[0] !== root) throw err;
    return watch(...args);
  });
  const { warn, reloads } = await startWatcher();
  write('tasks.ts');
  await expect.poll(reloads).toBe(1);
  expect(warn.mock.calls).toEqual([[{ err }, 'some changes will not reload the module']]);
});
