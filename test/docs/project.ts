import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { ROOT } from '../support/processes.js';
import { blocksIn, saveFiles } from './blocks.js';

/** A folder for the calling file, whose modules can import the root's dependencies and those of the tests. */
export function useProject(): string {
  const scratch = mkdtempSync(join(tmpdir(), 'drover-docs-'));
  const folder = join(scratch, 'project');
  mkdirSync(folder);
  // Node looks in each parent folder.
  symlinkSync(join(ROOT, 'node_modules'), join(scratch, 'node_modules'));
  symlinkSync(join(ROOT, 'test/node_modules'), join(folder, 'node_modules'));
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  afterAll(() => rmSync(scratch, { recursive: true }));
  return folder;
}

/** A project that holds the files of a page. Run them with `startProcess`, in which `drovermq` means the source. */
export function usePage(page: string) {
  const folder = useProject();
  const blocks = blocksIn(readFileSync(join(ROOT, page), 'utf8'));
  beforeAll(() => saveFiles(blocks, folder));
  return { folder, blocks };
}
