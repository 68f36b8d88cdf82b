import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { aliasesOfBundle, IN_BUNDLE } from './test/support/bundled-source.js';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** These reach into a package's files, which the bundle has copies of. */
const FROM_INSIDE = ['packages/**/*.test.ts', 'test/worker/{idle,prefetch-held}.test.ts'];

/** Each of these takes over a process that has loaded and warmed up the library, and leaves it as it found it. */
const SHARING = [
  'test/{admin,bullmq,contract,dashboard,fan-out,limits,scheduling,stats,storage,watch}/*.test.ts',
  // The two that are left out fake the timers, and register a tracer.
  'test/tasks/!(fake-timers).test.ts',
  'test/workflows/!(fleet).test.ts',
];

const test = {
  // Upper bounds for a loaded machine. No test asserts on speed.
  testTimeout: 60_000,
  hookTimeout: 60_000,
  expect: { poll: { timeout: 30_000, interval: 20 } },
};

const onBundle = (settings: object) => ({
  resolve: { alias: aliasesOfBundle },
  test: { ...test, ...settings, server: { deps: { external: [IN_BUNDLE] } } },
});

export default defineConfig({
  test: {
    globalSetup: 'test/support/bundled-source.ts',
    // Many tests wait for processes and timeouts, so fewer would leave two cores partly idle.
    maxWorkers: 4,
    projects: [
      onBundle({
        name: 'alone',
        include: ['{test,examples}/**/*.test.ts'],
        exclude: ['**/node_modules/**', ...FROM_INSIDE, ...SHARING],
      }),
      onBundle({ name: 'sharing', include: SHARING, isolate: false, restoreMocks: true, unstubEnvs: true }),
      {
        resolve: {
          alias: [
            { find: /^drovermq$/, replacement: path('packages/entries/src/index.ts') },
            { find: /^drovermq\/(\w+)$/, replacement: path('packages/entries/src/$1.ts') },
          ],
        },
        test: { ...test, name: 'source', include: FROM_INSIDE },
      },
    ],
  },
});
