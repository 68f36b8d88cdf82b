// tsx adds half a second to the start of a process. So the programs that tests start most often are compiled once, with
// the bundle of the source.
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const COMPILED_PROGRAMS = [
  'test/faults/harness/member.ts',
  'test/faults/harness/outbox/member.ts',
  'test/scheduling/fixtures/contender.ts',
  'test/scheduling/fixtures/scheduler.ts',
  'test/tasks/fixtures/worker.ts',
  'test/workflows/fixtures/worker.ts',
];

/** What Node needs in order to run a TypeScript file. */
export function programOf(file: URL | string): { path: string; execArgv: string[] } {
  const path = file instanceof URL ? fileURLToPath(file) : file;
  const name = relative(ROOT, path);
  const { DROVER_TEST_BUNDLE } = process.env;
  return DROVER_TEST_BUNDLE && COMPILED_PROGRAMS.includes(name)
    ? { path: join(DROVER_TEST_BUNDLE, name.replace(/\.ts$/, '.js')), execArgv: [] }
    : { path, execArgv: ['--import', `${ROOT}node_modules/tsx/dist/loader.mjs`] };
}
