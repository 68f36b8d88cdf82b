import { realpathSync, type Stats } from 'node:fs';
import { relative } from 'node:path';
import { lifecycle, type Logger, type Service } from '@drover/core';

const SOURCE = /\.[cm]?[jt]sx?$/;
const IN_SKIPPED_FOLDER = /(?:^|[\\/])(?:node_modules|\.[^\\/]+)[\\/]/;
/** An editor's save, or a checkout, is a burst of events. */
const QUIET = 150;

/** Calls `onChange` after source files in or under `folder` change, except in node_modules and hidden folders. */
export function createSourceWatcher(folder: string, logger: Logger, onChange: () => void): Service {
  return lifecycle(async ({ defer, stopping }) => {
    const { watch } = await import('chokidar');
    const root = realpathSync(folder);
    const ignored = (path: string, stats?: Stats) =>
      IN_SKIPPED_FOLDER.test(relative(root, path) + (stats?.isDirectory() ? '/' : '')) ||
      (!!stats?.isFile() && !SOURCE.test(path));
    // A folder that we may not read holds nothing that the module could import.
    const watcher = watch(root, { ignored, ignoreInitial: true, ignorePermissionErrors: true, followSymlinks: false });
    let timer: NodeJS.Timeout | undefined;
    defer(() => watcher.close().finally(() => clearTimeout(timer)));

    watcher.on('all', (_event, path) => {
      if (!SOURCE.test(path)) return;
      clearTimeout(timer);
      timer = setTimeout(onChange, QUIET);
    });
    // At the system's limit on watches, every further folder fails in the same way.
    watcher
      .on('error', () => {})
      .once('error', (err) => logger.warn({ err }, 'some changes will not reload the module'));
    await new Promise<void>((resolve) => {
      watcher.once('ready', resolve);
      if (stopping.aborted) resolve();
      stopping.addEventListener('abort', () => resolve());
    });
  });
}
