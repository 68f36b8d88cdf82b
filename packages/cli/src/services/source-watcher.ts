import { existsSync, readdirSync, watch, type FSWatcher, type WatchListener } from 'node:fs';
import { join } from 'node:path';

const SOURCE = /\.[cm]?[jt]sx?$/;
const MAX_FOLDERS = 500;
/** An editor's save, or a checkout, is a burst of events. */
const QUIET = 150;

/**
 * Calls `onChange` after source files in or under `root` change. Returns the function that stops watching.
 * Node's own recursive mode would watch all of node_modules.
 */
export function watchSources(root: string, onChange: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  let watchers = watchFolders(root, changed);

  function changed(_event: string, file: string | null): void {
    if (!SOURCE.test(file ?? '')) return;
    clearTimeout(timer);
    timer = setTimeout(() => {
      // The change may import from a folder that is new.
      const earlier = watchers;
      watchers = watchFolders(root, changed);
      for (const watcher of earlier) watcher.close();
      onChange();
    }, QUIET);
  }

  return () => {
    clearTimeout(timer);
    for (const watcher of watchers) watcher.close();
  };
}

function watchFolders(root: string, changed: WatchListener<string>): FSWatcher[] {
  const watchers: FSWatcher[] = [];
  const folders = [root];
  for (const folder of folders) {
    if (watchers.length === MAX_FOLDERS) break;
    try {
      for (const entry of readdirSync(folder, { withFileTypes: true })) {
        if (entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name)) folders.push(join(folder, entry.name));
      }
      watchers.push(watch(folder, changed).on('error', () => {}));
    } catch (error) {
      // A subfolder that we may not read holds nothing that the module could import.
      if (folder === root && existsSync(root)) throw error;
    }
  }
  return watchers;
}
