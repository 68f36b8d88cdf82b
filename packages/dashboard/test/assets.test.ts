import { expect, test } from 'vitest';
import { dashboardAsset } from '../src/index.js';

test('the page names only files that are served, by relative paths', async () => {
  const page = new TextDecoder().decode((await dashboardAsset('/'))?.body);
  const paths = [...page.matchAll(/(?:href|src)="([^"]+)"/g)].map(([, path]) => path);
  const types = await Promise.all(paths.map(async (path) => (await dashboardAsset(`/${path}`))?.contentType));
  expect(types).toEqual(['image/svg+xml', 'text/css; charset=utf-8', 'text/javascript; charset=utf-8']);
});

test.each(['/../package.json', '/main.tsx', '/constructor', ''])('%j is not served', async (path) => {
  expect(await dashboardAsset(path)).toBeUndefined();
});
