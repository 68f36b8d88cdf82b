import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';

export interface DashboardAsset {
  body: Uint8Array;
  contentType: string;
}

const FILES = new Map([
  ['/', { name: 'index.html', contentType: 'text/html; charset=utf-8' }],
  ['/main.js', { name: 'main.js', contentType: 'text/javascript; charset=utf-8' }],
  ['/style.css', { name: 'style.css', contentType: 'text/css; charset=utf-8' }],
  ['/icon.svg', { name: 'icon.svg', contentType: 'image/svg+xml' }],
]);

const RUNS_FROM_SOURCE = import.meta.url.endsWith('.ts');
let bundled: Promise<Map<string, Uint8Array>> | undefined;

/** One file of the dashboard, by its path under the server's root. `/` is the page. */
export async function dashboardAsset(path: string): Promise<DashboardAsset | undefined> {
  const file = FILES.get(path);
  if (!file) return undefined;
  const body = RUNS_FROM_SOURCE
    ? (await (bundled ??= bundleFromSource())).get(file.name)
    : await readFile(new URL(`../public/${file.name}`, import.meta.url));
  return body && { body, contentType: file.contentType };
}

async function bundleFromSource(): Promise<Map<string, Uint8Array>> {
  const { bundlePage } = await import('./bundle-page.js');
  return bundlePage(fileURLToPath(new URL('../page', import.meta.url)));
}
