import { pageFiles } from './page.embedded.js';

const FILES = new Map([
  ['/', { name: 'index.html', contentType: 'text/html; charset=utf-8' }],
  ['/main.js', { name: 'main.js', contentType: 'text/javascript; charset=utf-8' }],
  ['/style.css', { name: 'style.css', contentType: 'text/css; charset=utf-8' }],
  ['/icon.svg', { name: 'icon.svg', contentType: 'image/svg+xml' }],
]);

let bodies: Record<string, string> | undefined;

/** One file of the dashboard, by its path under the server's root. `/` is the page. */
export function dashboardAsset(path: string): { body: string; contentType: string } | undefined {
  const file = FILES.get(path);
  const body = file && (bodies ??= pageFiles())[file.name];
  return file && body ? { body, contentType: file.contentType } : undefined;
}
