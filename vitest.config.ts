import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^drovermq$/, replacement: path('packages/entries/src/index.ts') },
      { find: /^drovermq\/(\w+)$/, replacement: path('packages/entries/src/$1.ts') },
    ],
  },
  test: {
    include: ['{packages,test,examples}/**/*.test.ts'],
    globalSetup: 'test/support/bundled-source.ts',
    // Upper bounds for a loaded machine. No test asserts on speed.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 20 } },
    // Many tests wait for processes and timeouts, so fewer would leave two cores partly idle.
    maxWorkers: 4,
  },
});
